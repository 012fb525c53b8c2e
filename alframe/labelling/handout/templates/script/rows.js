// The rows, their answers, and the moves between them. Moving never changes an answer.

let current; // the row in view, or undefined on the last screen
let last; // the row that was last answered or skipped

const numeric = ["number", "scale"].includes(form.kind);
const canonical = (label) => (numeric && label !== undefined ? String(Number(label)) : label);
const entryOf = (row) => entries.get(row.id) ?? {};
const recordOf = (row) => canonical(row.recorded.at(-1));

// Those to label, and those on record that were answered here.
const rows = () => study.rows.filter((row) => !row.recorded.length || entries.has(row.id));

// The answer given here, unless it went on record and someone else has since corrected it there.
function labelOf(row) {
  const { label, replaced } = entryOf(row);
  const spent = row.recorded.map(canonical).includes(canonical(label)) && !replaced?.includes(recordOf(row));
  return label === undefined || spent ? recordOf(row) : canonical(label);
}

const isLabelled = (row) => labelOf(row) !== undefined;
const isSkipped = (row) => !isLabelled(row) && Boolean(entryOf(row).skipped);

// What has been typed or ticked for a row, and is not yet its answer.
function draftOf(row) {
  const { typed, ticked } = entryOf(row);
  const set = ticked && (ticked.join("|") || (isLabelled(row) ? NO_CLASS : ""));
  return typed || (set !== labelOf(row) && set) || "";
}

// The first row that is neither answered nor skipped, looking onward from `row` and then from the start.
function nextOpen(row) {
  const all = rows();
  const open = (other) => !isLabelled(other) && !isSkipped(other);
  return all.slice(all.indexOf(row) + 1).find(open) ?? all.find(open);
}

function update(row, changes) {
  keep(row.id, { ...entryOf(row), label: labelOf(row), ...changes, saved: false });
}

function go(row) {
  current = row;
  drawRow();
}

function finish(changes) {
  update((last = current), changes);
  go(nextOpen(current));
}

const NO_DRAFT = { typed: undefined, ticked: undefined };

function answer(label) {
  const replaced = [entryOf(current).replaced ?? [], labelOf(current) ?? [], recordOf(current) ?? []].flat();
  finish({ label, replaced: [...new Set(replaced)], skipped: false, ...NO_DRAFT });
}

function back() {
  const all = rows();
  const before = current ? all[all.indexOf(current) - 1] : (last ?? all.at(-1));
  if (before) go(before);
}

// Skips a row that is open. Over the others it steps one at a time, so that they can be reviewed in turn.
function forward() {
  if (!isLabelled(current) && !isSkipped(current)) return finish({ skipped: true });
  const all = rows();
  go(all[all.indexOf(current) + 1] ?? nextOpen());
}

function clear() {
  update(current, { label: undefined, skipped: false, ...NO_DRAFT });
  go(current);
}

function revisitSkipped() {
  for (const row of rows().filter(isSkipped)) update(row, { skipped: false });
  go(nextOpen());
}
