// Actions that the server has yet to save. They are sent in order, and outlive the page.

import { post, UNAVAILABLE } from "./api.js";

const RETRY_MS = 1500;

export class Outbox {
  #prefix;
  #listener;
  #sending = null;
  #seen = new Map();

  /** `listener` has `saved(item, state)`, `failed(error)` and `changed()`. */
  constructor(folder, listener) {
    this.#prefix = `twigcut-outbox-1:${folder}:`;
    this.#listener = listener;
    this.queue = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.#prefix))
      .map((key) => JSON.parse(localStorage[key]))
      .sort((a, b) => a.time - b.time);
    this.isStuck = false;
  }

  /** Note which image the user now sees under a name, and its revision. */
  saw(name, { image, revision }) {
    this.#seen.set(name, { image, revision });
  }

  add(name, method, action) {
    const time = Math.max(Date.now(), (this.queue.at(-1)?.time ?? 0) + 1);
    const item = { request: crypto.randomUUID(), ...this.#seen.get(name), time, name, ...method, action };
    this.queue.push(item);
    try {
      localStorage[this.#prefix + item.request] = JSON.stringify(item);
    } catch {
      // With no room there it still waits here, and the page warns before it closes.
    }
    this.#listener.changed();
    return this.flush();
  }

  /** Resolves when all is saved or refused. */
  flush() {
    this.#sending ??= this.#send().finally(() => (this.#sending = null));
    return this.#sending;
  }

  async #send() {
    while (this.queue.length) {
      const item = this.queue[0];
      try {
        const state = await post("act", { name: item.name }, item);
        this.#drop(item);
        this.saw(item.name, state);
        for (const next of this.queue) if (next.name === item.name) next.revision = state.revision;
        this.#listener.saved(item, state);
      } catch (error) {
        // A stroke outlasts any failure of the server. A command can be given again.
        this.isStuck = error.status === UNAVAILABLE || (error.status >= 500 && "points" in item.action);
        if (!this.isStuck) this.#drop(item);
        this.#listener.failed(error);
      }
      this.#listener.changed();
      if (this.isStuck) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  #drop(item) {
    this.queue = this.queue.filter((other) => other !== item);
    localStorage.removeItem(this.#prefix + item.request);
    this.isStuck = false;
  }
}
