// Talking to the server.

export const UNAVAILABLE = 503; // the same request may work later
export const LOST = "The server does not answer.";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const address = (route, query = {}) => `api/${route}?${new URLSearchParams(query)}`;

async function request(route, query, options) {
  const response = await fetch(address(route, query), options).catch(() => null);
  if (response?.ok) return response;
  if (!response || response.status === 403) throw new Refusal(LOST, UNAVAILABLE);
  const { message } = await response.json().catch(() => ({}));
  throw new Refusal(message ?? `The server failed (${response.status}).`, response.status);
}

export const get = async (route, query) => (await request(route, query)).json();
export const blob = async (route, query) => (await request(route, query)).blob();
export const getBitmap = async (route, query) => createImageBitmap(await blob(route, query));
export const upload = async (route, query, body) => (await request(route, query, { method: "POST", body })).json();

export async function post(route, query, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(route, query, options)).json();
}

/** Runs `task` on request, never twice at once. Requests during a run make one more run. */
export function oneAtATime(task, onError) {
  let running = null;
  let wanted = false;
  async function run() {
    while (wanted) {
      wanted = false;
      await task().catch(onError);
    }
    running = null;
  }
  return () => {
    wanted = true;
    return (running ??= run());
  };
}
