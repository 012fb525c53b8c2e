// Keys, clicks and focus.

const DOUBLE_CLICK = { milliseconds: 500, pixels: 30 };

// Where keys belong: in the field if answers are typed, and otherwise on the row, which they scroll.
const focusWork = () => byId(current && typing ? "entry" : "main").focus({ preventScroll: true });

// Focus stays where the keyboard put it, unless that has gone.
function keepFocus() {
  const held = document.activeElement;
  if (held === document.body || held.disabled || !held.offsetParent) focusWork();
}

// A dialog gives the focus back, as it closes, to where it found it. Its close event may come keys later.
function openDialog(id) {
  focusWork();
  byId(id).showModal();
}

// Whether the row in view came too lately to have been seen, or still waits for an image from the web.
function isUnseen({ timeStamp }) {
  const loading = [...byId("item").querySelectorAll("img[src^=http]")].some((image) => !image.complete);
  return Boolean(current) && (loading || timeStamp - advancedAt < GLANCE);
}

let lastClick = { timeStamp: -Infinity };

// The later clicks of a double or triple one would land on a row that nobody has seen.
function dropRepeatedClick(event) {
  const button = event.target.closest("button");
  if (!event.detail || !button || ["back", "save"].includes(button.id)) return;
  const soon = event.timeStamp - lastClick.timeStamp < DOUBLE_CLICK.milliseconds;
  const near = Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < DOUBLE_CLICK.pixels;
  lastClick = event;
  if (event.detail > 1 || (soon && near) || (button.closest("#answers") && isUnseen(event))) {
    event.preventDefault();
    event.stopPropagation();
    releaseButton(event);
  }
}

// A key that would answer an unseen row is dropped, and so are any that follow it closely, as of one number.
function dropsKey(event) {
  const { key, target } = event;
  const enters = key === "Enter" && (typing || several || target.matches("button"));
  if (!(enters || (!typing && key.length === 1 && key !== "?")) || target.id === "note" || !isUnseen(event)) return false;
  advancedAt = event.timeStamp;
  keyed = undefined;
  say("That key came before this row could be seen, so it was not taken", true);
  return true;
}

// After a click, Space and Enter must not press that button again.
function releaseButton(event) {
  if (event.detail && document.activeElement.matches("button:not(dialog *), body")) focusWork();
}

function scroll({ key, shiftKey, target }) {
  const main = byId("main");
  const page = 0.85 * main.clientHeight;
  const distances = { ArrowUp: -40, ArrowDown: 40, PageUp: -page, PageDown: page };
  if (!target.matches("input, button")) distances[" "] = shiftKey ? -page : page;
  if (key in distances) main.scrollBy(0, distances[key]);
  return key in distances;
}

// What a key does, or undefined if it is the browser's to handle.
function actionOf({ key, target }) {
  if (target.id === "note") return ["Enter", "Escape"].includes(key) ? focusWork : undefined;
  if (spelt() && ["Escape", "Backspace"].includes(key)) return () => spell("");
  if (key === "Escape") return review;
  if (target.id === "entry" && target.value) return key === "?" && !searching ? toggleUnsure : undefined;
  if (key === "ArrowLeft" || (key === "Backspace" && !typing)) return back;
  if (!current) return undefined;
  if (key === "Enter") return spelt() || !target.matches("input, button") ? enter : undefined;
  return new Map([["ArrowRight", forward], ["Delete", clear], ["?", toggleUnsure]]).get(key);
}

function moveInList(event) {
  const step = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  if (!step || event.target.parentNode.id !== "entries") return;
  event.target[step]?.focus();
  event.preventDefault();
}

function onKey(event) {
  const { key, target } = event;
  // AltGr, which some layouts need for ordinary characters, counts as Ctrl and Alt together.
  if (!key || event.isComposing || event.metaKey || event.ctrlKey !== event.altKey) return;
  if (document.querySelector("dialog[open]")) return moveInList(event);
  const action = actionOf(event);
  if (searching && typedText() && ["ArrowUp", "ArrowDown"].includes(key)) aim(key === "ArrowUp" ? -1 : 1);
  else if (scroll(event)) return event.preventDefault();
  else if (event.repeat && (action || key === "Enter")) return event.preventDefault(); // held down, so unseen
  else if (!event.repeat && target.id !== "note" && continuesNumber(event)) resumeNumber(key);
  else if (dropsKey(event)) return event.preventDefault();
  else if (action) action();
  else if (typing && key.length === 1 && key !== " " && current && !target.matches("input")) return focusWork();
  else if (event.repeat || !current || key.length > 1 || target.matches("input") || !press(key)) return;
  event.preventDefault();
}

function setUpControls() {
  const clicks = {
    explain: () => openDialog("guide"),
    review,
    "review-last": review,
    save,
    "save-last": save,
    revisit: revisitSkipped,
    back,
    clear,
    unsure: toggleUnsure,
    skip: forward,
    reset: startOver,
  };
  for (const [id, action] of Object.entries(clicks)) byId(id).onclick = () => action();
  addEventListener("click", dropRepeatedClick, true);
  addEventListener("click", releaseButton);
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => {
    if (!byId("unkept").hidden && unsavedCount()) event.preventDefault();
  });
}
