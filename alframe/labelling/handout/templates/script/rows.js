// The rows, their answers, and the moves between them. Moving never changes an answer.

let current; // the row in view, or undefined on the last screen
let last; // the row that was last answered or skipped
let advancedAt = -Infinity; // when that was

const numeric = ["number", "scale"].includes(form.kind);
const canonical = (label) => (numeric && label !== undefined ? String(Number(label)) : label);
const entryOf = (row) => entries.get(row.id) ?? {};
const recordOf = (row) => canonical(row.record?.label);
// The pages of version 0.2.0 noted only the labels that an answer replaced, so it may correct a first one.
const givenOf = (row) => entryOf(row).given ?? { revision: entryOf(row).replaced?.length ? 1 : 0, browser, serial: 0 };

// Those to label, and those on record that were answered here.
const rows = () => study.rows.filter((row) => !row.record || entries.has(row.id));

// Whether `record` would pass over the answer given here, by the rule of revisions.py.
function isSuperseded(row) {
  const given = givenOf(row);
  const [serial, revision] = row.record.browsers[given.browser] ?? [-1, 0];
  return given.serial <= serial || Math.max(given.revision, revision) < row.record.revision;
}

// The answer given here, unless the one on record is newer.
function labelOf(row) {
  const { label } = entryOf(row);
  return label === undefined || (row.record && isSuperseded(row)) ? recordOf(row) : canonical(label);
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
  const before = givenOf(row);
  const revision = Math.max(row.record?.revision ?? 0, before.revision);
  const given = { revision, browser, serial: Math.max(Date.now(), before.serial + 1) };
  keep(row.id, { ...entryOf(row), label: labelOf(row), ...changes, given, saved: false });
}

function go(row) {
  current = row;
  keyed = undefined;
  drawRow();
}

function finish(changes) {
  update((last = current), changes);
  go(nextOpen(current));
  advancedAt = performance.now();
}

const NO_DRAFT = { typed: undefined, ticked: undefined };

const answer = (label) => finish({ label, skipped: false, ...NO_DRAFT });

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
