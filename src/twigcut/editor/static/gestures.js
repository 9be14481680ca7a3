// From mouse, pen, touch and keys to strokes, boxes and moves of the viewport.

const PEN_ERASER = 32; // in PointerEvent.buttons
const LEAST_BOX = 4; // on the screen; a smaller one is a click

export class Gestures {
  isSpaceDown = false;
  #pointers = new Map();
  #drag = null;
  #hasPen = false;

  /** `brush()` gives the tool and its size; `commit(action)` takes a stroke or a box. */
  constructor(viewport, brush, commit, onCursor) {
    Object.assign(this, { viewport, brush, commit, onCursor });
    const on = (type, handle) => viewport.canvas.addEventListener(type, handle, { passive: false });
    on("pointerdown", (event) => this.#down(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", (event) => this.#up(event));
    on("pointercancel", (event) => this.#up(event));
    on("pointerleave", () => this.#point(null));
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      const lines = event.deltaMode ? 16 : 1;
      viewport.zoomBy(Math.exp(-event.deltaY * lines * (event.ctrlKey ? 0.01 : 0.002)), ...this.#position(event));
    });
  }

  /** Moves the brush by keys, in pixels of the screen. */
  nudge(x, y) {
    const { viewport } = this;
    const [column, row] = viewport.scene.cursor ?? viewport.pixelAt(viewport.canvas.clientWidth / 2, viewport.canvas.clientHeight / 2);
    const step = (n) => Math.sign(n) * Math.ceil(Math.abs(n) / viewport.zoom);
    this.#point([column + step(x), row + step(y)]);
  }

  /** Puts the brush down, or lifts it. */
  toggle() {
    if (this.#drag) return this.#end();
    this.nudge(0, 0);
    this.#begin(this.brush().tool, this.viewport.scene.cursor);
  }

  cancel() {
    this.#drag = null;
    this.viewport.show({ live: null });
  }

  #position({ clientX, clientY }) {
    const { left, top } = this.viewport.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #down(event) {
    this.#hasPen ||= event.pointerType === "pen";
    if (event.pointerType === "touch" && this.#drag?.byPen) return; // a resting hand
    if (event.pointerType === "pen") this.#pointers.clear();
    this.viewport.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, this.#position(event));
    if (this.#pointers.size > 1) return this.cancel(); // the first finger began a pinch
    let { tool } = this.brush();
    if (event.buttons & PEN_ERASER) tool = "eraser";
    else if (event.button === 2 || event.altKey) tool = tool === "background" ? "object" : "background";
    if (event.button === 1 || this.isSpaceDown || (event.pointerType === "touch" && this.#hasPen)) tool = "pan";
    this.#begin(tool, this.viewport.pixelAt(...this.#position(event)), event.pointerType === "pen");
  }

  #move(event) {
    const [last, position] = [this.#pointers.get(event.pointerId), this.#position(event)];
    if (last && !this.#drag) {
      const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
      const share = other ? 0.5 : 1;
      this.viewport.moveBy(share * (position[0] - last[0]), share * (position[1] - last[1]));
      if (other) {
        const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) + 1;
        this.viewport.zoomBy(apart(position) / apart(last), (position[0] + other[0]) / 2, (position[1] + other[1]) / 2);
      }
    } else if (last || event.pointerType !== "touch") {
      for (const each of [...(event.getCoalescedEvents?.() ?? []), event]) {
        this.#point(this.viewport.pixelAt(...this.#position(each)));
      }
    }
    if (last) this.#pointers.set(event.pointerId, position);
  }

  #up(event) {
    if (this.#pointers.delete(event.pointerId) && this.#drag) this.#end();
  }

  #begin(tool, pixel, byPen = false) {
    if (tool === "pan" || !this.viewport.scene.image) return;
    this.#drag = { tool, size: this.brush().size, points: [pixel], byPen };
    this.#point(pixel);
  }

  #point(cursor) {
    const points = this.#drag?.points;
    if (cursor && points && `${points.at(-1)}` !== `${cursor}`) points.push(cursor);
    this.viewport.show({ cursor, live: this.#drag && this.#action() });
    this.onCursor(cursor);
  }

  #action() {
    const { tool, size, points } = this.#drag;
    if (tool !== "box") return { kind: "stroke", tool, size, points };
    const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
    const { width, height, zoom } = this.viewport;
    const corners = [
      Math.max(Math.min(x0, x1), 0),
      Math.max(Math.min(y0, y1), 0),
      Math.min(Math.max(x0, x1) + 1, width),
      Math.min(Math.max(y0, y1) + 1, height),
    ];
    const side = Math.min(corners[2] - corners[0], corners[3] - corners[1]);
    return { kind: "box", corners: side > 1 && side * zoom >= LEAST_BOX ? corners : null };
  }

  #end() {
    const action = this.#action();
    this.cancel();
    this.commit(action);
  }
}
