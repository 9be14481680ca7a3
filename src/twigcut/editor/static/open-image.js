// The open image: its state on the server, and the layers that follow from it.

import { get, getBitmap, oneAtATime } from "./api.js";
import { $, complain, method } from "./dom.js";

export const TONES = ["brightness", "contrast", "gamma"];

export class OpenImage {
  name = null;
  state = null;
  // Each request for a mask gets a higher rank, and only a higher one replaces what is shown.
  #asked = 0;
  #shown = 0;

  constructor(viewport, onState) {
    this.viewport = viewport;
    this.onState = onState;
    const fetching = (task) => oneAtATime(async () => this.state && task(this.name), complain);
    this.loadImage = fetching(async (name) => {
      const tones = Object.fromEntries(TONES.map((tone) => [tone, $(`#${tone}`).value]));
      this.#show(name, "image", await getBitmap("image", { name, ...tones }));
    });
    this.loadFinished = fetching(async (name) => {
      this.#show(name, "finished", this.state.objects.length ? await getBitmap("finished", { name }) : null);
      this.#show(name, "given", this.state?.has_given_seeds ? await getBitmap("given_seeds", { name }) : null);
    });
    [this.loadPreview, this.loadFinal] = [true, false].map((preview) => fetching((name) => this.#loadMask(name, preview)));
  }

  async open(name) {
    Object.assign(this, { name, state: null });
    this.#asked += 2;
    this.#shown = this.#asked;
    this.viewport.canvas.ariaBusy = true;
    this.viewport.show({ image: null, mask: null, finished: null, given: null, strokes: [], objects: [], box: null });
    const state = await get("state", { name }).catch((error) => {
      if (name !== this.name) return;
      this.viewport.canvas.ariaBusy = false;
      throw error;
    });
    if (name !== this.name) return;
    this.viewport.fit(state.width, state.height);
    this.state = state;
    this.onState();
    await this.loadImage();
    if (name === this.name) this.update(this.state);
  }

  /** Takes what the server says of the image now. Strokes leave the finished objects alone. */
  update(state, onlyStrokes = false) {
    this.state = state;
    this.onState();
    if (!onlyStrokes) this.loadFinished();
    this.loadMask();
  }

  loadMask() {
    this.#asked += 2;
    this.viewport.canvas.ariaBusy = true;
    if (this.state?.is_large) this.loadPreview();
    this.loadFinal();
  }

  async #loadMask(name, preview) {
    const [asked, rank] = [this.#asked, this.#asked - preview];
    try {
      const mask = this.state.done ? null : await getBitmap("mask", { name, preview, ...method() });
      if (rank < this.#shown) return mask?.close();
      this.#shown = rank;
      this.#show(name, "mask", mask);
      this.viewport.canvas.dispatchEvent(new CustomEvent("mask", { detail: { preview } }));
    } finally {
      if (!preview && asked === this.#asked) this.viewport.canvas.ariaBusy = false;
    }
  }

  #show(name, layer, bitmap) {
    if (name === this.name) this.viewport.show({ [layer]: bitmap });
    else bitmap?.close();
  }
}
