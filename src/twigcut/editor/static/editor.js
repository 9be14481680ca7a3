// Joins the parts of the editor's page.

import { blob, get, LOST, post, upload } from "./api.js";
import { $, chosen, complain, giveUp, method, say } from "./dom.js";
import { Folder } from "./folder.js";
import { Gestures } from "./gestures.js";
import { bindKeys } from "./keys.js";
import { Outbox } from "./outbox.js";
import { showClasses, showObjects, showTraining } from "./panels.js";
import { OpenImage, TONES } from "./open-image.js";
import { Viewport } from "./viewport.js";

const KEPT_SETTINGS = ["size", "opacity", "model", ...TONES];
const POLL_MS = 400;

addEventListener("unhandledrejection", (event) => complain(event.reason));
const overview = await get("overview").catch(giveUp);
let classes = byNumber(overview.classes);

const viewport = new Viewport($("#stage"), (zoom) => ($("#zoom").textContent = `${Math.round(100 * zoom)}%`));
const current = new OpenImage(viewport, showState);
const folder = new Folder(open);
const brush = () => ({ tool: chosen("tool"), size: Number($("#size").value) });
const gestures = new Gestures(viewport, brush, send, (pixel) => ($("#cursor").textContent = pixel?.join(", ") ?? ""));
const outbox = new Outbox(overview.folder, {
  changed: showUnsaved,
  failed: ({ message }) =>
    say(message === LOST ? `${LOST} Your strokes wait in this browser: start twigcut edit again, and open the address that it prints.` : message),
  saved({ name, action }, state) {
    folder.mark(name, state.done ? "done" : "started");
    const fate = action.points || action.kind === "box" ? "Your stroke was added to its work." : "Your last command was not applied.";
    say(state.was_stale ? `This image was changed in another tab. ${fate}` : "");
    if (name === current.name && current.state) current.update(state, action.kind === "stroke" && !state.was_stale);
  },
});

function send(action) {
  return current.state && outbox.add(current.name, method(), action);
}

async function open(name) {
  if (name === undefined) return;
  if (outbox.isStuck) return; // its message stays, beside the strokes that wait
  if (current.name !== null) await outbox.flush();
  gestures.cancel();
  say("");
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  $("#name").textContent = name;
  document.title = `${name} – twigcut`;
  folder.select(name);
  await current.open(name).catch(complain);
}

function showState() {
  const { draft, objects, done, ...state } = current.state;
  outbox.saw(current.name, state);
  classes = new Map([...byNumber(state.classes), ...classes].sort(([a], [b]) => a - b));
  showClasses(classes, draft.class_number, { pick: (number) => send({ kind: "class", number }), edit: editClass });
  showObjects(objects, classes, send);
  $("#draft-title").textContent = `Object ${draft.number}${state.is_kept ? ", accepted" : ""}`;
  $("#done").textContent = done ? "✓ Done" : "Mark as done";
  $('[data-do="undo"]').disabled = !state.can_undo;
  $('[data-do="redo"]').disabled = !state.can_redo;
  viewport.show({ objects, colour: classes.get(draft.class_number).colour });
  showUnsaved();
}

function showUnsaved() {
  $("#saving").textContent = outbox.isStuck ? "Not saved yet" : outbox.queue.length ? "Saving…" : "Saved";
  if (!current.state) return;
  const waiting = outbox.queue.filter(({ name }) => name === current.name).map(({ action }) => action);
  const { draft, revision, objects, is_kept } = current.state;
  const isUntouched = !(revision || waiting.length || objects.length || is_kept);
  $("#hint").textContent = isUntouched ? "Draw on the object, click it, or drag a box around it. The right button marks background." : "";
  viewport.show({
    strokes: [...draft.strokes, ...waiting.filter(({ kind }) => kind === "stroke")],
    box: (waiting.findLast(({ kind }) => kind === "box") ?? { corners: draft.box }).corners,
  });
}

function showSettings() {
  const { tool, size } = brush();
  $("#size-shown").textContent = `${size} px`;
  viewport.canvas.dataset.tool = tool;
  viewport.show({ look: chosen("look"), opacity: Number($("#opacity").value), brush: ["box", "pan"].includes(tool) ? 0 : size });
  for (const id of KEPT_SETTINGS) sessionStorage[id] = $(`#${id}`).value;
}

function showOverview({ images, models }, model) {
  folder.set(images);
  $("#model").replaceChildren(...models.map((name) => new Option(name, name, false, name === model)));
}

async function showModel() {
  const model = $("#model").value;
  const { is_interrupted } = await get("model", { model });
  if (model === $("#model").value) $("#half-trained").hidden = !is_interrupted;
}

function byNumber(listed) {
  return new Map(listed.map((each) => [each.number, each]));
}

async function editClass(number, change) {
  classes.set(number, { ...classes.get(number), ...change });
  await post("set_classes", {}, { classes: [classes.get(number)] });
  if (current.state) showState();
  current.loadFinished();
}

async function addImages(files) {
  let name, refusal;
  for (const file of files) {
    try {
      ({ name } = await upload("add_image", { name: file.name }, file));
    } catch (error) {
      refusal = error; // the other files are still added
    }
  }
  showOverview(await get("overview"), $("#model").value);
  await open(name);
  if (refusal) complain(refusal);
}

async function followTraining(status) {
  showTraining(status);
  if (!status.running) return;
  while (status.running) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    showTraining((status = await get("training")));
  }
  showOverview(await get("overview"), $("#model").value);
  // An image that nobody has touched may have a proposal now.
  if (current.state?.revision === 0 && !outbox.queue.length && !viewport.scene.live) await open(folder.order[0].name);
  else folder.select(current.name);
}

const commands = {
  ...Object.fromEntries(["undo", "redo", "accept", "tighten", "clear", "finish"].map((kind) => [kind, () => send({ kind })])),
  async done() {
    const { name } = current;
    await send({ kind: "done" });
    if (current.name === name && current.state?.done) await open(folder.nextToDo());
  },
  previous: () => open(folder.neighbour(-1)),
  next: () => open(folder.neighbour(1)),
  fit: () => viewport.fit(),
  zoomIn: () => viewport.zoomBy(2),
  zoomOut: () => viewport.zoomBy(0.5),
  help: () => $("#help").showModal(),
  dismiss: () => say(""),
  addImages: () => $("#files").click(),
  async addClass() {
    const number = Math.max(...classes.keys()) + 1;
    await send({ kind: "class", number });
    if (classes.has(number)) await editClass(number, {});
    $("#classes > :last-child [type='text']").select();
  },
  resetTones() {
    for (const tone of TONES) $(`#${tone}`).value = 0;
    showSettings();
    current.loadImage();
  },
  async train() {
    await outbox.flush();
    await followTraining(await post("train", { model: $("#model").value }));
  },
  async download({ value: what }) {
    await outbox.flush();
    const href = URL.createObjectURL(await blob("download", { name: current.name, ...method(), what }));
    Object.assign(document.createElement("a"), { href, download: `${current.name}-${what}.png` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },
};

bindKeys(commands, gestures);
for (const button of document.querySelectorAll("[data-do]")) {
  button.addEventListener("click", () => commands[button.dataset.do](button));
}
addEventListener("input", ({ target }) => {
  showSettings();
  if (TONES.includes(target.id)) current.loadImage();
  if (["model", "marked-only"].includes(target.id)) current.loadMask();
  if (target.id === "model") showModel();
});
$("#files").addEventListener("change", ({ target }) => {
  addImages([...target.files]);
  target.value = ""; // or the same file could not be chosen again
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) addImages([...event.dataTransfer.files]);
});
addEventListener("beforeunload", (event) => outbox.queue.length && event.preventDefault());

showOverview(overview, overview.model);
for (const id of KEPT_SETTINGS) {
  if (id in sessionStorage && (id !== "model" || overview.models.includes(sessionStorage[id]))) $(`#${id}`).value = sessionStorage[id];
}
showSettings();
showModel();
const asked = decodeURIComponent(location.hash.slice(1));
await open(overview.images.some(({ name }) => name === asked) ? asked : (folder.nextToDo() ?? folder.neighbour(1)));
outbox.flush(); // what an earlier page left unsaved
await followTraining(await get("training"));
