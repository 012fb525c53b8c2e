// Giving an answer: by buttons, by a search among many classes, or by typing a value.

const NO_CLASS = "(none)";
const MOST_SUGGESTED = 200;
const WORDS = { left: "Left is better", tie: "Tie", right: "Right is better" };
const several = form.kind === "set";
const typing = !form.options[0]?.keys.length;
const searching = typing && form.options.length > 0;
const STANDING_HINT = form.counts ? `Type ${form.counts.asked}` : "";

let aimed; // the option that Enter would pick

const typedText = () => byId("entry").value.trim();
// The keys so far of a number that may go on, as 1 may to 12.
const spelt = () => (current && !typing && entryOf(current).typed) || "";
const optionButtons = () => [...byId("classes").children];

function say(text, isHint = false) {
  byId("fault").textContent = text || STANDING_HINT;
  byId("fault").className = isHint || !text ? "hint" : "";
}

// The options that are chosen for the row in view.
function chosen() {
  const label = labelOf(current);
  if (several) return entryOf(current).ticked ?? label?.split("|") ?? [];
  return label === undefined ? [] : [label];
}

function pick(name) {
  if (!several || name === NO_CLASS) return answer(name);
  const before = chosen();
  const names = form.options.map((option) => option.name).filter((other) => other !== NO_CLASS);
  update(current, { typed: undefined, ticked: names.filter((other) => before.includes(other) !== (other === name)) });
  resetOptions();
  drawState();
}

// Take whatever has been typed, spelt or ticked.
function enter() {
  if (aimed !== undefined) return pick(aimed);
  if (spelt()) return refuseSpelt();
  if (typedText()) {
    const { label, fault } = readTyped(typedText());
    return fault ? say(fault) : pick(label);
  }
  if (several && chosen().length) answer(chosen().join("|"));
  else if (several) say(`Pick the classes that apply, or ${NO_CLASS}`);
  else if (typing) say(readTyped("").fault);
}

function aim(step) {
  const buttons = optionButtons();
  const button = buttons[buttons.findIndex(({ value }) => value === aimed) + step];
  if (!button) return;
  aimed = button.value;
  button.scrollIntoView({ block: "nearest" });
  markOptions();
}

function optionButton({ name, keys, description }) {
  const hint = keys.length && keys[0] !== name.toLowerCase() ? [element("kbd", {}, keys[0]), " "] : [];
  const words = isolated(form.kind === "pair" ? WORDS[name] : name);
  words.className = form.kind === "scale" ? "key" : ""; // a rating is its own key
  const more = description ? [element("small", { dir: "auto" }, description)] : [];
  return element("button", { value: name, title: description, onclick: () => pick(name) }, ...hint, words, ...more);
}

function suggest() {
  const options = new Map(form.options.map((option) => [option.name, option]));
  const names = new Set([...(typedText() ? [] : chosen()), ...fitting(typedText()).flat()]);
  const known = [...names].filter((name) => options.has(name));
  byId("classes").replaceChildren(...known.slice(0, MOST_SUGGESTED).map((name) => optionButton(options.get(name))));
  if (!known.length) say(readClass(typedText()).fault);
  if (known.length > MOST_SUGGESTED) say(`${MOST_SUGGESTED} of ${known.length} are listed: type to find the others`, true);
  aimed = readClass(typedText()).label;
}

function markOptions() {
  const names = chosen();
  for (const button of optionButtons()) {
    button.setAttribute("aria-pressed", names.includes(button.value));
    button.classList.toggle("aimed", button.value === aimed);
  }
}

function resetOptions() {
  byId("entry").value = entryOf(current).typed ?? "";
  aimed = optionOf(spelt())?.name;
  if (spelt() && aimed === undefined && !begunBy(spelt()).length) say(`${spelt()} is not one of the answers: press Backspace`);
  else say(spelt() && `${spelt()}… type on${aimed === undefined ? "" : `, or press Enter for ${aimed}`}`, true);
  if (searching) suggest();
}

function setUpOptions() {
  if (!typing) byId("classes").append(...form.options.map(optionButton));
  byId("work").classList.toggle("many", form.options.length > 12);
  byId("work").classList.toggle("scale", form.kind === "scale");
  byId("typed").hidden = !typing && !several;
  byId("entry").hidden = !typing;
  const range = form.bounds ? `, from ${form.bounds.join(" to ")}` : "";
  const prompts = { number: `Type the value${range}`, counts: `Type ${form.counts?.size} counts` };
  byId("entry").placeholder = prompts[form.kind] ?? `Search the ${form.options.length} classes`;
  if (!searching && form.bounds?.[0] >= 0) byId("entry").inputMode = "decimal"; // a keypad may lack a minus
  byId("entry").oninput = () => {
    update(current, { typed: typedText() });
    say("");
    if (searching) suggest();
    drawState();
  };
  byId("typed").onsubmit = (event) => {
    event.preventDefault();
    enter();
  };
}
