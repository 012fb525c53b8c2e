// The file for `alframe record`.

const unsavedCount = () => rowsToSave().filter((row) => isLabelled(row) && !entryOf(row).saved).length;

// Text that a spreadsheet will not take for a formula, as `as_cell` makes it.
function guarded(text) {
  const number = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,4})?$/i.test(text);
  return /^'*[=+\-@]/.test(text) && !number ? `'${text}` : text;
}

function line(row) {
  const { unsure, note } = entryOf(row);
  const { revision, browser, serial } = givenOf(row);
  const mark = unsure ? "unsure" : isSkipped(row) ? "skipped" : "";
  const given = isLabelled(row) ? `r${revision} ${browser} ${serial} ${labelOf(row)}` : "";
  const cells = [row.id, labelOf(row) ?? "", mark, (unsure && note) || "", given];
  return [...cells.map(guarded), ...study.origin.map(([, cell]) => cell)];
}

function csv(lines) {
  const quote = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const text = lines.map((cells) => `${cells.map(quote).join(",")}\r\n`).join("");
  return /[^\x00-\x7f]/.test(text) ? `\ufeff${text}` : text; // or Excel misreads it
}

// The rows whose answer is this browser's own. One that has gone to another labeller still counts, but a
// decision does not once the labellers agree.
function rowsToSave() {
  const onPage = new Set(study.rows.map(({ id }) => id));
  const gone = study.decides ? [] : [...entries.keys()].filter((id) => !onPage.has(id)).map((id) => ({ id }));
  return [...rows().filter((row) => labelOf(row) === canonical(entryOf(row).label)), ...gone.filter(isLabelled)];
}

let warnsOfUnentered = false;

function save() {
  if (current && (aimed !== undefined || typedText())) enter();
  if (current && entryOf(current).ticked?.length && !typedText()) enter();
  const header = ["id", "label", "mark", "note", "alframe_given", ...study.origin.map(([column]) => column)];
  const text = csv([header, ...rowsToSave().map(line)]);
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
