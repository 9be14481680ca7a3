// Users' text only ever goes into textContent and value, so it stays text.

export const $ = (selector, within = document) => within.querySelector(selector);
export const fromTemplate = (id) => $(`#${id}`).content.firstElementChild.cloneNode(true);
export const chosen = (group) => $(`[name="${group}"]:checked`).value;

export const method = () => ({ model: $("#model").value, marked_only: $("#marked-only").checked });

export function choose(group, value) {
  $(`[name="${group}"][value="${value}"]`)?.click();
}

export function say(message) {
  $("#message span").textContent = message;
  $("#message").hidden = !message;
}

export const complain = (error) => say(error.message);

/** For a page that cannot start. A module's own failed `await` is no unhandled rejection. */
export function giveUp(error) {
  complain(error);
  throw error;
}
