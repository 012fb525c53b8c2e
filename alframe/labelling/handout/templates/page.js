"use strict";

const byId = (id) => document.getElementById(id);
const study = JSON.parse(byId("study").textContent);
const storageKey = `alframe:${study.key}`;
const onPage = new Set(study.items.map((item) => item.id));
const typed = study.regression || !study.classes[0].key;

// All that was done, as [id, label] in order; the label of a skip is null. Steps for the rows of
// another batch stay, since they may not have been saved yet.
let steps = [];

function load() {
  try {
    steps = JSON.parse(localStorage.getItem(storageKey)) ?? [];
  } catch {
    byId("unkept").hidden = false;
  }
  draw();
}

function change(newSteps) {
  steps = newSteps;
  try {
    localStorage.setItem(storageKey, JSON.stringify(steps));
  } catch {
    byId("unkept").hidden = false;
  }
  draw();
}

function current() {
  const done = new Map(steps);
  return study.items.find((item) => !done.has(item.id));
}

function answer(label) {
  const item = current();
  if (item) change([...steps, [item.id, label]]);
}

function undo() {
  const last = steps.findLastIndex(([id]) => onPage.has(id));
  change(steps.filter((_, place) => place !== last));
}

function save() {
  const done = new Map(steps);
  const cells = new Map(study.classes.map(({ name, cell }) => [name, cell]));
  const quote = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = study.items.map(({ id, cell }) => [cell, cells.get(done.get(id)) ?? done.get(id) ?? ""]);
  const text = [["id", "label"], ...rows].map((row) => `${row.map(quote).join(",")}\r\n`).join("");
  const mark = /[^\x00-\x7f]/.test(text) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([mark + text], { type: "text/csv" }));
  element("a", { href, download: "labels.csv" }).click();
}

// Strings among `children` become text nodes, so nothing of a user's is ever parsed as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function picture([path, src]) {
  const missing = element("p", { className: "warning" }, `This image cannot be shown: ${path}`);
  if (!src) return missing;
  const image = element("img", { src, alt: "The image to label" });
  image.onload = () => image.classList.toggle("tiny", image.naturalWidth <= 64);
  image.onerror = () => image.replaceWith(missing);
  return image;
}

function parts(item) {
  const bare = !item.images.length && !item.texts.length;
  return [
    element("div", { className: bare ? "text" : "soft" }, "id ", element("span", { id: "id" }, item.id)),
    ...(item.images.length ? [element("div", { className: "pictures" }, ...item.images.map(picture))] : []),
    ...item.texts.flatMap(([name, text]) => [
      ...(item.texts.length > 1 ? [element("div", { className: "soft" }, name)] : []),
      element("div", { className: "text", dir: "auto" }, text),
    ]),
  ];
}

function draw() {
  const item = current();
  const here = steps.filter(([id]) => onPage.has(id));
  const skipped = here.filter(([, label]) => label === null).length;
  const labelled = here.length - skipped;
  const last = here.at(-1);
  const total = study.items.length;
  byId("count").textContent = `${labelled} of ${total} labelled${skipped ? `, ${skipped} skipped` : ""}`;
  Object.assign(byId("progress"), { max: total, value: here.length });
  byId("item").replaceChildren(...(item ? parts(item) : []));
  byId("item").parentNode.scrollTop = 0;
  byId("item").hidden = byId("answers").hidden = byId("skip").disabled = !item;
  byId("finished").hidden = Boolean(item);
  byId("summary").textContent = skipped ? `Done, but for ${skipped} skipped` : "Every row is labelled";
  byId("revisit").hidden = !skipped;
  byId("undo").disabled = !last;
  byId("last").textContent = last ? `Last: ${last[0]}, ${last[1] === null ? "skipped" : `as ${last[1]}`}` : "";
  byId("entry").value = byId("fault").textContent = "";
  if (typed) byId("entry").focus();
  else document.activeElement.blur(); // or Space would press the last button clicked once more
}

// The label that some typed text stands for, or undefined.
function meant(text) {
  if (study.regression) {
    const number = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text);
    return number && Number.isFinite(Number(text.replace(",", "."))) ? text.replace(",", ".") : undefined;
  }
  const names = study.classes.map(({ name }) => name);
  const fits = [
    (name) => name === text,
    (name) => name.toLowerCase() === text.toLowerCase(),
    (name) => text && name.toLowerCase().startsWith(text.toLowerCase()),
  ];
  return fits.map((fit) => names.filter(fit)).find((found) => found.length === 1)?.[0];
}

for (const { name, key } of study.classes) {
  const hint = key === name.toLowerCase() ? [] : [element("kbd", {}, key), " "];
  if (typed) byId("names").append(element("option", { value: name }));
  else byId("classes").append(element("button", { value: name, onclick: () => answer(name) }, ...hint, name));
}
byId("typed").hidden = !typed;
byId("entry").placeholder = study.regression ? "Type the value" : "Type the class";
byId("typed").onsubmit = (event) => {
  event.preventDefault();
  const label = meant(byId("entry").value.trim());
  if (label !== undefined) answer(label);
  else byId("fault").textContent = study.regression ? "Type a number, such as 1234.5" : "Pick one of the classes";
};
byId("undo").onclick = undo;
byId("skip").onclick = () => answer(null);
byId("save").onclick = byId("save-last").onclick = save;
byId("revisit").onclick = () => change(steps.filter(([id, label]) => label !== null || !onPage.has(id)));

addEventListener("keydown", (event) => {
  // A key that is held down must not label rows unseen.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || byId("entry").value) return;
  const chosen = study.classes.find(({ key }) => key === event.key?.toLowerCase());
  if (event.key === "ArrowLeft" || (event.key === "Backspace" && !typed)) undo();
  else if (event.key === "ArrowRight") answer(null);
  else if (chosen) answer(chosen.name);
  else return;
  event.preventDefault();
});
addEventListener("storage", load); // the same study in another tab
load();
