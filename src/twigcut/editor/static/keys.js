// The keys, and the page that lists them.

import { $, choose, chosen } from "./dom.js";

export function bindKeys(commands, gestures) {
  const nextLook = { fill: "outline", outline: "hidden", hidden: "fill" };
  const arrow = (x, y) => (event) => gestures.nudge(...[x, y].map((n) => n * (event.shiftKey ? 1 : 12)));
  const tool = (name) => () => choose("tool", name);
  const brush = (factor) => () => {
    const size = Number($("#size").value);
    $("#size").value = size + Math.sign(factor) * Math.ceil(size * Math.abs(factor));
    $("#size").dispatchEvent(new Event("input", { bubbles: true }));
  };
  const table = [
    ["O, B, E", "Object brush, background brush, eraser", { o: tool("object"), b: tool("background"), e: tool("eraser") }],
    ["X, H", "Box, move", { x: tool("box"), h: tool("pan") }],
    ["Right button or Alt", "Paint with the other brush", {}],
    ["[ and ]", "Smaller and larger brush", { "[": brush(-0.2), "]": brush(0.25) }],
    ["Wheel, pinch, + and −", "Zoom", { "+": commands.zoomIn, "=": commands.zoomIn, "-": commands.zoomOut }],
    ["Space or middle button", "Drag to move the image", {}],
    ["F", "Fit the image", { f: commands.fit }],
    ["M", "Fill, outline or hide the masks", { m: () => choose("look", nextLook[chosen("look")]) }],
    ["Ctrl+Z, Ctrl+Shift+Z", "Undo, redo", { "ctrl+z": (event) => commands[event.shiftKey ? "redo" : "undo"](), "ctrl+y": commands.redo }],
    ["1 to 9", "This object's class", Object.fromEntries([..."123456789"].map((key) => [key, () => choose("class", key)]))],
    ["A", "Accept the mask, so that strokes change only their surroundings", { a: commands.accept }],
    ["T", "Tighten the mask everywhere", { t: commands.tighten }],
    ["Delete", "Start this object again", { delete: commands.clear }],
    ["N", "Finish this object, and start the next", { n: commands.finish }],
    ["D", "Mark the image as done, also if it is empty", { d: commands.done }],
    ["Page Up, Page Down", "Previous and next image", { pageup: commands.previous, pagedown: commands.next }],
    ["Arrows", "Move the brush; finely with Shift", { arrowleft: arrow(-1, 0), arrowright: arrow(1, 0), arrowup: arrow(0, -1), arrowdown: arrow(0, 1) }],
    ["P, Escape", "Put the brush down or lift it; drop the stroke", { p: () => gestures.toggle(), escape: () => gestures.cancel() }],
    ["?", "This list", { "?": commands.help }],
  ];
  for (const [keys, meaning] of table) {
    const entry = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
    $("#help dl").append(entry("dt", keys), entry("dd", meaning));
  }
  const bound = new Map(table.flatMap(([, , handlers]) => Object.entries(handlers)));

  addEventListener("keydown", (event) => {
    if (event.target.matches('[type="text"], select') || $("#help").open) return;
    // AltGr types brackets on many keyboards, and may come as Ctrl and Alt.
    const key = `${(event.ctrlKey && !event.altKey) || event.metaKey ? "ctrl+" : ""}${event.key.toLowerCase()}`;
    if (/^( |arrow.*)$/.test(key) && event.target.matches("input, button")) return;
    if (key === " ") gestures.isSpaceDown = true;
    else if (!bound.has(key)) return;
    else if (!(event.repeat && "dnpat".includes(key))) bound.get(key)(event);
    event.preventDefault();
  });
  addEventListener("keyup", (event) => (gestures.isSpaceDown &&= event.key !== " "));
  addEventListener("blur", () => (gestures.isSpaceDown = false));
}
