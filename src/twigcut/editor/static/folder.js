// The list of images. Only the rows in view exist, so a folder may hold any number.

import { address } from "./api.js";
import { $, fromTemplate } from "./dom.js";

const BADGES = { new: "", started: "started", done: "✓ done", mask: "has a mask", proposed: "proposed" };
const ROW = 108; // as in editor.css
const SPARE_ROWS = 3;

export class Folder {
  #images = [];
  #rows = new Map();
  #list = $("#images");
  #spacers = [document.createElement("li"), document.createElement("li")];

  constructor(open) {
    this.open = open;
    this.#list.append(...this.#spacers);
    for (const spacer of this.#spacers) {
      spacer.ariaHidden = "true";
      spacer.style.padding = 0;
    }
    this.#list.addEventListener("scroll", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(this.#list);
    $("#by-doubt").addEventListener("change", () => this.set(this.#images));
  }

  set(images) {
    const doubt = (image) => (image.status === "proposed" ? (image.doubt ?? -1) : -1);
    this.#images = images;
    this.order = $("#by-doubt").checked ? images.toSorted((a, b) => doubt(b) - doubt(a)) : images;
    $("#by-doubt").parentElement.hidden = !images.some((image) => doubt(image) >= 0);
    for (const row of this.#rows.values()) row.remove();
    this.#rows.clear();
    this.#render();
  }

  select(name) {
    this.current = name;
    const [list, top] = [this.#list, ROW * this.#index];
    this.#render();
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW - list.clientHeight), top);
  }

  mark(name, status) {
    const image = this.#images.find((each) => each.name === name);
    if (image) image.status = status;
    this.#render();
  }

  neighbour(step) {
    return this.order[this.#index + step]?.name;
  }

  /** The next image that is not done, going round. */
  nextToDo() {
    const [before, after] = [this.order.slice(0, Math.max(this.#index, 0)), this.order.slice(this.#index + 1)];
    return [...after, ...before].find((image) => image.status !== "done")?.name;
  }

  get #index() {
    return this.order.findIndex((image) => image.name === this.current);
  }

  #render() {
    const { order = [] } = this;
    const first = Math.max(Math.floor(this.#list.scrollTop / ROW) - SPARE_ROWS, 0);
    const stop = Math.min(Math.ceil((this.#list.scrollTop + this.#list.clientHeight) / ROW) + SPARE_ROWS, order.length);
    for (const [index, row] of this.#rows) {
      if (index < first || index >= stop) this.#rows.delete(index) && row.remove();
    }
    let previous = this.#spacers[0];
    for (let index = first; index < stop; index++) {
      if (!this.#rows.has(index)) previous.after(this.#newRow(index));
      previous = this.#rows.get(index);
      previous.dataset.status = order[index].status;
      $(".badge", previous).textContent = BADGES[order[index].status];
      $("button", previous).ariaCurrent = order[index].name === this.current;
    }
    this.#spacers[0].style.height = `${ROW * first}px`;
    this.#spacers[1].style.height = `${ROW * Math.max(order.length - stop, 0)}px`;
    $("#count").textContent = `${order.filter((image) => image.status === "done").length} of ${order.length} done`;
  }

  #newRow(index) {
    const [{ name }, row] = [this.order[index], fromTemplate("image-item")];
    Object.assign(row, { ariaPosInSet: index + 1, ariaSetSize: this.order.length });
    $("img", row).src = address("thumbnail", { name });
    $(".name", row).textContent = $("button", row).title = name;
    $("button", row).addEventListener("click", () => this.open(name));
    this.#rows.set(index, row);
    return row;
  }
}
