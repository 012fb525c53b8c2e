// The file for `alframe record`.

const unsavedCount = () => [...entries.values()].filter(({ label, saved }) => label !== undefined && !saved).length;

// Text that a spreadsheet will not take for a formula, as `as_cell` makes it.
function guarded(text) {
  const number = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,4})?$/i.test(text);
  return /^'*[=+\-@]/.test(text) && !number ? `'${text}` : text;
}

function line(row) {
  const { unsure, note } = entryOf(row);
  const mark = unsure ? "unsure" : isSkipped(row) ? "skipped" : "";
  const cells = [row.id, labelOf(row) ?? "", mark, (unsure && note) || ""];
  return [...cells.map(guarded), ...study.origin.map(([, cell]) => cell)];
}

function csv(lines) {
  const quote = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = lines.map((cells) => `${cells.map(quote).join(",")}\r\n`).join("");
  return /[^\x00-\x7f]/.test(text) ? `\ufeff${text}` : text; // or Excel misreads it
}

let warnsOfUnentered = false;

function save() {
  if (current && (aimed !== undefined || typedText())) enter();
  if (current && entryOf(current).ticked?.length && !typedText()) enter();
  // Answers to rows that have since gone to another labeller are saved too.
  const onPage = new Set(study.rows.map(({ id }) => id));
  const gone = [...entries.keys()].filter((id) => !onPage.has(id)).map((id) => ({ id, recorded: [] }));
  const header = ["id", "label", "mark", "note", ...study.origin.map(([column]) => column)];
  const text = csv([header, ...[...rows(), ...gone.filter(isLabelled)].map(line)]);
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: study.file }).click();
  for (const [id, entry] of entries) if (!entry.saved) keep(id, { ...entry, saved: true });
  warnsOfUnentered = true;
  drawState();
}

function drawSaving() {
  const unsaved = unsavedCount();
  const unentered = rows().filter(draftOf).length;
  warnsOfUnentered &&= unentered > 0;
  byId("save").textContent = unsaved ? `Save labels (${unsaved})` : "Save labels";
  byId("unentered").hidden = !warnsOfUnentered;
  byId("unentered").textContent = `The file lacks ${counted(unentered, "answer")} begun but not entered: see Review.`;
  byId("next-step").textContent = `Save the labels, and pass ${study.file} to whoever runs the study.`;
}
