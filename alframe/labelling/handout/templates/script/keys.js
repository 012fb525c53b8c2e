// The options' keys. A number is typed as itself, and is never cut in two between rows.

// In milliseconds: too short to have seen a row, and the longest pause within a number.
const [GLANCE, PAUSE] = [200, 600];
const NUMERAL = /^-?\d+(\.\d+)?$/;
const spellsNumbers = form.kind === "scale" || form.options.some(({ name }) => name[1] && NUMERAL.test(name));

let keyed; // the number that has just answered a row: its text, the row, and the row's entry before it

const begunBy = (text) => form.options.filter(({ keys }) => keys.some((key) => key.startsWith(text)));

function optionOf(text) {
  const number = /\.\d/.test(text) ? String(Number(text)) : text; // 3.50 is 3.5
  return form.options.find(({ keys }) => keys.includes(text)) ?? form.options.find(({ keys }) => keys.includes(number));
}

const characterOf = (key) => key.toLowerCase().replace(",", ".");

// Whether a key goes on with the number that has just answered a row, as the comma of 3,75 or the stroke of 4/5 does.
function continuesNumber({ key, timeStamp }) {
  const character = characterOf(key);
  if (!keyed || !/^[\d./]$/.test(character)) return false;
  if (character === "/" || (character === "." && !begunBy("0.").length)) return true;
  const startsAnother = begunBy(character).length && !keyed.text.includes(".");
  return timeStamp - advancedAt < (startsAnother ? GLANCE : PAUSE);
}

// Take that answer back, and go on spelling it.
function resumeNumber(key) {
  const { text, row, entry } = keyed;
  keep(row.id, entry);
  [last, advancedAt] = [undefined, -Infinity];
  go(row);
  spell(text + characterOf(key));
}

// A key picks an option at once, unless a longer number starts with it. Returns whether the key had a use.
function press(key) {
  const text = spelt() + characterOf(key);
  const [begun, inNumber] = [begunBy(text), spellsNumbers && /^[-\d.][-\d./]*$/.test(text)];
  if (begun.length === 1 && begun[0].keys.includes(text)) {
    const before = { text, row: current, entry: entries.get(current.id) };
    pick(begun[0].name);
    keyed = inNumber && !several ? before : undefined;
  } else if (begun.length || inNumber) spell(text);
  else if (spelt()) refuseSpelt(text);
  else return false;
  return true;
}

function spell(text) {
  update(current, { typed: text });
  resetOptions();
  drawState();
}

function refuseSpelt(text = spelt()) {
  spell("");
  say(`${text} is not one of the answers`);
}
