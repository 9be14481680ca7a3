// The lists of classes and objects, and the report of a training.

import { $, fromTemplate } from "./dom.js";

/** Rows are kept, so that an answer from the server never takes the focus or half a name away. */
export function showClasses(classes, current, { pick, edit }) {
  const list = $("#classes");
  [...classes.values()].forEach(({ number, name, colour }, index) => {
    const [radio, swatch, text] = (list.children[index] ?? list.appendChild(fromTemplate("class-item"))).children;
    Object.assign(radio, { value: number, checked: number === current, ariaLabel: name, onchange: () => pick(number) });
    Object.assign(swatch, { ariaLabel: `Colour of class ${number}`, onchange: () => edit(number, { colour: swatch.value }) });
    Object.assign(text, { ariaLabel: `Name of class ${number}`, onchange: () => edit(number, { name: text.value }) });
    if (document.activeElement !== swatch) swatch.value = colour;
    if (document.activeElement !== text) text.value = name;
  });
}

export function showObjects(objects, classes, send) {
  const rows = objects.map(({ number, class_number }) => {
    const [row, { name, colour }] = [fromTemplate("object-item"), classes.get(class_number)];
    const [reopen, remove] = row.children;
    $("i", row).style.background = colour;
    $("span", row).textContent = `${number} ${name}`;
    Object.assign(reopen, { title: "Edit this object again", onclick: () => send({ kind: "reopen", number }) });
    Object.assign(remove, { ariaLabel: `Remove object ${number}`, onclick: () => send({ kind: "remove", number }) });
    return row;
  });
  $("#objects").replaceChildren(...rows);
}

export function showTraining(status) {
  $("#train").disabled = status.running;
  Object.assign($("#progress"), { hidden: !status.running, value: status.done });
  const lines = [status.running ? `${status.viewport}…` : status.error];
  if (status.new_score !== null) {
    const images = status.n_held_out === 1 ? "image" : "images";
    lines.push(`IoU on ${status.n_held_out} held-out ${images}: ${status.new_score.toFixed(2)} with no strokes.`);
    const needs = status.current_had_strokes ? " with your strokes" : "";
    lines.push(status.current_score === null ? "The current model needs strokes." : `The current model: ${status.current_score.toFixed(2)}${needs}.`);
  } else if (status.model) {
    lines.push("There were too few new images to hold any out for a score.");
  }
  if (status.model && !status.running) lines.push(`The proposals are from ${status.model}.`);
  $("#report").textContent = lines.filter(Boolean).join(" ");
}
