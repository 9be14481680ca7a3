// The image with its masks and strokes, at any zoom.

const PAINTS = { object: "#ff2d20", background: "#2f7bff", eraser: "#000" };
const MAX_ZOOM = 64;
const OUTLINE = 1.5;

export class Viewport {
  // A pixel (x, y) of the image has its corner at (left + zoom × x, top + zoom × y) on the page.
  zoom = 1;
  left = 0;
  top = 0;
  width = 0;
  height = 0;
  /** What is drawn. Change it through `show`. */
  scene = { strokes: [], objects: [], look: "fill", opacity: 0.45 };
  #layer = new OffscreenCanvas(1, 1).getContext("2d");
  #tinted = null;
  #frame = 0;
  #isFitted = true;

  constructor(canvas, onZoom) {
    this.canvas = canvas;
    this.onZoom = onZoom;
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.show())).observe(canvas);
  }

  show(changes = {}) {
    for (const name of ["image", "mask", "finished", "given"]) {
      if (name in changes) this.scene[name]?.close(); // frees its pixels at once
    }
    Object.assign(this.scene, changes);
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  fit(width = this.width, height = this.height) {
    Object.assign(this, { width, height });
    const { clientWidth, clientHeight } = this.canvas;
    const zoom = Math.min((clientWidth - 32) / width, (clientHeight - 32) / height, MAX_ZOOM);
    this.#setView(zoom, (clientWidth - zoom * width) / 2, (clientHeight - zoom * height) / 2);
    this.#isFitted = true;
  }

  /** By a factor, keeping the point (x, y) of the canvas where it is. */
  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const least = Math.min(64 / Math.max(this.width, this.height), 1);
    const zoom = Math.min(Math.max(this.zoom * factor, least), MAX_ZOOM);
    const gain = zoom / this.zoom;
    this.#setView(zoom, x - (x - this.left) * gain, y - (y - this.top) * gain);
  }

  moveBy(x, y) {
    this.#setView(this.zoom, this.left + x, this.top + y);
  }

  /** The pixel of the image under a point of the canvas. */
  pixelAt(x, y) {
    return [Math.floor((x - this.left) / this.zoom), Math.floor((y - this.top) / this.zoom)];
  }

  #setView(zoom, left, top) {
    Object.assign(this, { zoom, left, top });
    this.#isFitted = false;
    this.onZoom(zoom);
    this.show();
  }

  #draw() {
    this.#frame = 0;
    const { canvas, scene } = this;
    const size = [canvas.clientWidth, canvas.clientHeight].map((n) => Math.round(n * devicePixelRatio));
    for (const each of [canvas, this.#layer.canvas]) {
      if (each.width !== size[0] || each.height !== size[1]) [each.width, each.height] = size;
    }
    const page = this.#cleared(canvas.getContext("2d"));
    if (!scene.image || !size[0] || !size[1]) return;
    page.drawImage(scene.image, 0, 0, this.width, this.height);
    if (scene.look !== "hidden") {
      for (const mask of [scene.finished, this.#tintedMask()]) if (mask) this.#drawMask(page, mask);
      this.#drawNumbers(page);
    }
    const strokes = scene.live?.points ? [...scene.strokes, scene.live] : scene.strokes;
    const paint = (layer) => {
      if (scene.given) layer.drawImage(scene.given, 0, 0);
      for (const each of strokes) drawStroke(layer, each);
    };
    // A layer costs two passes over the whole viewport, and only an eraser needs one.
    if (strokes.some(({ tool }) => tool === "eraser")) this.#overlay(page, paint);
    else paint(page);
    this.#drawGuides(page);
  }

  /** Empties a context, and lets it draw in the image's pixels. */
  #cleared(context) {
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(this.zoom, 0, 0, this.zoom, this.left, this.top);
    context.imageSmoothingEnabled = this.zoom < 2;
    return context;
  }

  #overlay(page, draw) {
    draw(this.#cleared(this.#layer));
    page.save();
    page.resetTransform();
    page.drawImage(this.#layer.canvas, 0, 0);
    page.restore();
  }

  #tintedMask() {
    const { mask, colour } = this.scene;
    if (mask && (mask !== this.#tinted?.mask || colour !== this.#tinted.colour)) {
      const context = new OffscreenCanvas(mask.width, mask.height).getContext("2d");
      context.drawImage(mask, 0, 0);
      Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: colour });
      context.fillRect(0, 0, mask.width, mask.height);
      this.#tinted = { mask, colour, canvas: context.canvas };
    }
    return mask && this.#tinted.canvas;
  }

  #drawMask(page, mask) {
    const stamp = (context, x, y) => context.drawImage(mask, x, y, this.width, this.height);
    if (this.scene.look === "fill") {
      page.globalAlpha = this.scene.opacity;
      stamp(page, 0, 0);
      page.globalAlpha = 1;
      return;
    }
    // The outline lies outside the mask, so that it hides no thin part.
    this.#overlay(page, (layer) => {
      const step = OUTLINE / this.zoom;
      for (const [x, y] of [[step, 0], [-step, 0], [0, step], [0, -step]]) stamp(layer, x, y);
      layer.globalCompositeOperation = "destination-out";
      stamp(layer, 0, 0);
    });
  }

  #drawNumbers(page) {
    page.save();
    page.scale(1 / this.zoom, 1 / this.zoom);
    Object.assign(page, { font: "600 13px system-ui", textAlign: "center", lineWidth: 3, lineJoin: "round", strokeStyle: "#000a", fillStyle: "#fff" });
    for (const { number, left, top, width, height } of this.scene.objects) {
      const position = [this.zoom * (left + width / 2), this.zoom * (top + height / 2) + 4];
      page.strokeText(number, ...position);
      page.fillText(number, ...position);
    }
    page.restore();
  }

  #drawGuides(page) {
    const { live, cursor, brush } = this.scene;
    const box = live?.corners ?? this.scene.box;
    page.lineCap = "butt";
    page.beginPath();
    if (box) page.rect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    if (cursor && brush) {
      page.moveTo(cursor[0] + 0.5 + brush / 2, cursor[1] + 0.5);
      page.arc(cursor[0] + 0.5, cursor[1] + 0.5, brush / 2, 0, 2 * Math.PI);
    }
    for (const [strokeStyle, width] of [["#0009", 3], ["#fff", 1]]) {
      Object.assign(page, { strokeStyle, lineWidth: width / this.zoom }).stroke();
    }
  }
}

function drawStroke(layer, { tool, size, points }) {
  layer.globalCompositeOperation = tool === "eraser" ? "destination-out" : "source-over";
  const lineCap = size === 1 ? "square" : "round";
  Object.assign(layer, { strokeStyle: PAINTS[tool], lineWidth: size, lineCap, lineJoin: "round" });
  layer.beginPath();
  layer.moveTo(points[0][0] + 0.499, points[0][1] + 0.5); // a line of no length is not drawn
  for (const [x, y] of points) layer.lineTo(x + 0.5, y + 0.5);
  layer.stroke();
}
