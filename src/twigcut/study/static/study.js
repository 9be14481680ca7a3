// A study's page, for the picker and for the raters.

import { address, get, post } from "./api.js";
import { $, complain, fromTemplate, giveUp, say } from "./dom.js";
import { PanZoom } from "./pan-zoom.js";

const TASKS = {
  picker: "Look through the images, and tick those on which the results differ the most.",
  rater: "Rank the results by how like the truth they are. 1 is best, and ties are allowed.",
};

const fail = ({ message }) => say(`Not saved. ${message}`);
addEventListener("unhandledrejection", (event) => complain(event.reason));
const { answers, n_results, is_picker, is_final } = await get("overview").catch(giveUp);
const [form, role] = [$("#answer"), is_picker ? "picker" : "rater"];
const view = new PanZoom(form);
const slots = [...Array(n_results).keys()];
let saving = Promise.resolve(true);
let item = is_picker ? 0 : firstOpen();

function firstOpen() {
  return answers.includes(null) ? answers.indexOf(null) : answers.length;
}

function addPanel(slot, title) {
  const panel = form.appendChild(fromTemplate("panel"));
  $("b", panel).textContent = $("img", panel).alt = title;
  $("img", panel).dataset.slot = slot;
  if (slot < 0 || is_picker) return;
  const group = Object.assign(document.createElement("div"), { className: "joined", role: "radiogroup", ariaLabel: `Rank of ${title}` });
  for (const index of slots) {
    const choice = group.appendChild(fromTemplate("rank"));
    Object.assign($("input", choice), { name: `rank${slot}`, value: index + 1 });
    $("span", choice).textContent = index + 1;
  }
  $("figcaption", panel).append(group);
}

/** The rater's answer, if it is complete. */
function given() {
  const [difference, ...ranks] = ["difference", ...slots.map((slot) => `rank${slot}`)].map((name) => Number(form.elements[name].value));
  return difference && ranks.every(Boolean) ? { ranks, difference } : null;
}

function showPanels() {
  for (const image of form.querySelectorAll("img")) {
    image.removeAttribute("src"); // or the last image's result would stay until this one's has come
    image.src = address("panel", { item, slot: image.dataset.slot, plain: $("#plain").checked });
  }
}

function showProgress() {
  const count = answers.filter(Boolean).length;
  $("#progress").textContent = `Image ${Math.min(item + 1, answers.length)} of ${answers.length}; ${count} ${is_picker ? "picked" : "saved"}`;
  $("#previous").disabled = item === 0;
  $("#next").disabled = is_picker ? item + 1 === answers.length : item === answers.length || !given();
}

function show(notice = item === answers.length ? "That was the last one. Thank you! Your answers are saved." : "") {
  $("#notice").textContent = notice;
  form.hidden = Boolean(notice);
  form.reset();
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = form.hidden || part.dataset.for !== role;
  if (!notice) {
    const answer = answers[item];
    $("#chosen").checked = Boolean(answer);
    answer?.ranks?.forEach((rank, slot) => (form.elements[`rank${slot}`].value = rank));
    if (answer?.ranks) form.elements.difference.value = answer.difference;
    view.fit();
    showPanels();
  }
  showProgress();
}

function close(notice) {
  show(notice);
  $("footer").hidden = true;
}

/** Saves in order, and resolves to whether that worked. */
function save() {
  const [index, answer] = [item, is_picker ? { chosen: $("#chosen").checked } : given()];
  if (!answer || form.hidden) return saving;
  saving = saving.then(async () => {
    try {
      await post(is_picker ? "pick" : "rank", { item: index }, answer);
    } catch (error) {
      fail(error);
      return false;
    }
    answers[index] = answer.chosen === false ? null : answer;
    say("");
    showProgress();
    return true;
  });
  return saving;
}

async function go(step) {
  const from = item;
  if (!(await save()) || item !== from) return;
  item += step;
  if (item === answers.length) item = firstOpen();
  show();
}

form.style.setProperty("--columns", 1 + Math.min(Math.ceil(n_results / 2), 3));
addPanel(-2, "The image");
addPanel(-1, "The truth (grey is unknown)");
for (const slot of slots) addPanel(slot, `Result ${String.fromCharCode(65 + slot)}`);
$("#task").textContent = TASKS[role];
addEventListener("change", ({ target }) => (target.id === "plain" ? showPanels() : (showProgress(), save())));
const clicks = {
  previous: () => go(-1),
  next: () => go(1),
  fit: () => view.fit(),
  "zoom-in": () => view.zoomBy(2),
  "zoom-out": () => view.zoomBy(0.5),
  async finish() {
    if (!(await save()) || !confirm("The choice cannot be changed afterwards. Finish?")) return;
    await post("finish", {});
    close("Thank you! The raters can begin.");
  },
};
for (const [id, click] of Object.entries(clicks)) $(`#${id}`).addEventListener("click", click);

if (is_final) close("The images are picked. Thank you!");
else if (!answers.length) close("The images are still being picked. Please open this link again later.");
else show();
