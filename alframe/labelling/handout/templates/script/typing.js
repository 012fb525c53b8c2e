// What typed text stands for. Each reader gives { label } or { fault }.

function readNumber(typed) {
  let text = typed.normalize("NFKC").replace(/[\u2010-\u2015\u2212]/g, "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { fault: `${text} may mean ${text.replace(",", "")} or ${text.replace(",", ".")}: type one of those` };
  }
  const thousands = /^[+-]?[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?$/.exec(text);
  if (thousands && (thousands[1] !== "." || thousands[2] || thousands[3])) text = text.replaceAll(thousands[1], "");
  const number = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text.replace(",", ".")) : NaN;
  const [low, high] = form.bounds ?? [-Infinity, Infinity];
  if (Number.isFinite(number) && low <= number && number <= high) return { label: String(number) };
  return { fault: form.bounds ? `Type a number from ${low} to ${high}` : "Type a number, such as 1234.5" };
}

function readCounts(typed) {
  const counts = typed.normalize("NFKC").split(/\s*(?:of|\/|,?\s)\s*/i);
  const fits = counts.length === form.counts.size && counts.every((count) => /^\d{1,9}(\.\d{1,6})?$/.test(count));
  const between = counts.length === 2 ? " of " : " ";
  return fits ? { label: counts.map(Number).join(between) } : { fault: `Type ${form.counts.asked}` };
}

// Without case, accents or the marks between words. Some letters, such as ø and ł, have no plain form in Unicode.
const PLAIN = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ" };
const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[øłđıßæœς]/g, (letter) => PLAIN[letter])
    .replace(/[\s_]+|(?<=\p{L})[-./](?=\p{L})/gu, " ");
const searchable = form.options.map(({ name }) => ({ name, plain: folded(name) }));

// The classes that fit some text, in tiers from the closest fit to the loosest.
function fitting(typed) {
  const text = folded(typed);
  const fits = [
    ({ name }) => name === typed,
    ({ name }) => name.toLowerCase() === typed.toLowerCase(),
    ({ plain }) => plain === text,
    ({ plain }) => plain.startsWith(text),
    ({ plain }) => plain.includes(text),
    ({ plain }) => text.split(" ").every((word) => plain.includes(word)),
  ];
  return fits.map((fit) => searchable.filter(fit).map(({ name }) => name));
}

function readClass(typed) {
  const closest = typed ? (fitting(typed).find((names) => names.length) ?? []) : [];
  if (closest.length === 1) return { label: closest[0] };
  if (closest.length) return { fault: "Several classes fit: type more, or pick one with ↓" };
  return { fault: typed ? `No class fits “${typed}”` : "Pick one of the classes" };
}

const readTyped = { number: readNumber, counts: readCounts }[form.kind] ?? readClass;
