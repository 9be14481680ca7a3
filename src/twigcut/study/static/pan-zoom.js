// Zooms and moves all panels together.

const MAX_ZOOM = 32;

export class PanZoom {
  constructor(container) {
    this.container = container;
    const on = (type, handle) =>
      container.addEventListener(type, (event) => {
        const frame = event.target.closest(".window");
        if (frame) handle(event, frame.getBoundingClientRect(), frame);
      }, { passive: false });
    on("wheel", (event, box) => {
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.25 : 0.8, (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
    });
    on("pointerdown", (event, _, frame) => frame.setPointerCapture(event.pointerId));
    on("pointermove", (event, box) => event.buttons && this.#moveBy(event.movementX / box.width, event.movementY / box.height));
    on("keydown", ({ key }) => this.#moveBy(0.1 * ((key === "ArrowLeft") - (key === "ArrowRight")), 0.1 * ((key === "ArrowUp") - (key === "ArrowDown"))));
    this.fit();
  }

  fit() {
    Object.assign(this, { zoom: 1, left: 0, top: 0 });
    this.#moveBy(0, 0);
  }

  /** Positions are shares of a panel. */
  zoomBy(factor, x = 0.5, y = 0.5) {
    const gain = Math.min(Math.max(this.zoom * factor, 1), MAX_ZOOM) / this.zoom;
    this.zoom *= gain;
    this.#moveBy((x - this.left) * (1 - gain), (y - this.top) * (1 - gain));
  }

  #moveBy(x, y) {
    [this.left, this.top] = [this.left + x, this.top + y].map((n) => Math.min(Math.max(n, 1 - this.zoom), 0));
    this.container.style.setProperty("--view", `translate(${100 * this.left}%, ${100 * this.top}%) scale(${this.zoom})`);
  }
}
