// Actions that the server has yet to save. They are sent in order, and outlive the page.

import { post, UNAVAILABLE } from "./api.js";

const RETRY_MS = 1500;

export class Outbox {
  #prefix;
  #listener;
  #sending = null;
  #seen = new Map();

  /** `listener` has `saved(letter, state)`, `failed(error)` and `changed()`. */
  constructor(folder, listener) {
    this.#prefix = `twigcut-outbox-1:${folder}:`;
    this.#listener = listener;
    this.letters = Object.keys(localStorage)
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
    const time = Math.max(Date.now(), (this.letters.at(-1)?.time ?? 0) + 1);
    const letter = { request: crypto.randomUUID(), ...this.#seen.get(name), time, name, ...method, action };
    this.letters.push(letter);
    try {
      localStorage[this.#prefix + letter.request] = JSON.stringify(letter);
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
    while (this.letters.length) {
      const letter = this.letters[0];
      try {
        const state = await post("act", { name: letter.name }, letter);
        this.#drop(letter);
        this.saw(letter.name, state);
        for (const next of this.letters) if (next.name === letter.name) next.revision = state.revision;
        this.#listener.saved(letter, state);
      } catch (error) {
        // A stroke outlasts any failure of the server. A command can be given again.
        this.isStuck = error.status === UNAVAILABLE || (error.status >= 500 && "points" in letter.action);
        if (!this.isStuck) this.#drop(letter);
        this.#listener.failed(error);
      }
      this.#listener.changed();
      if (this.isStuck) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  #drop(letter) {
    this.letters = this.letters.filter((other) => other !== letter);
    localStorage.removeItem(this.#prefix + letter.request);
    this.isStuck = false;
  }
}
