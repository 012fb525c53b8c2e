// What this browser keeps. Each row has its own item of storage, so that two tabs cannot undo each other.
// An entry may have: label, given (when), skipped, unsure, note, saved; typed and ticked (not yet entered).

// Browsers give all local files one storage, so a copy of the study is told apart by its folder.
const here = location.pathname.replace(/[^/]*$/, "");
const prefix = `alframe:${study.key}:${study.reader}\n`;
const storageKey = (id) => `${prefix}${here}\n${id}`;

// The entries of every copy of this page: by folder, then by id.
function readCopies() {
  const copies = new Map([[here, new Map()]]);
  try {
    // Storage opened before Chromium has registered the page reads as empty and drops every write, with no error.
    // Reading the cookies waits for that registration.
    void document.cookie;
    for (const key of Object.keys(localStorage).filter((key) => key.startsWith(prefix))) {
      const [folder, ...id] = key.slice(prefix.length).split("\n");
      if (!copies.has(folder)) copies.set(folder, new Map());
      copies.get(folder).set(id.join("\n"), JSON.parse(localStorage.getItem(key)));
    }
    // The page of version 0.1.0 kept one list of [id, label], where the label of a skip was null.
    const steps = study.reader ? [] : (JSON.parse(localStorage.getItem(`alframe:${study.key}`)) ?? []);
    const old = steps.map(([id, label]) => [id, label === null ? { skipped: true } : { label }]);
    if (old.length) copies.set("", new Map(old));
  } catch {
    byId("unkept").hidden = false;
  }
  return copies;
}

const copies = readCopies();
const entries = copies.get(here);

function stored(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

// Put a text in storage, or with none take it out.
function store(key, text) {
  try {
    if (text === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, text);
  } catch {
    byId("unkept").hidden = false;
  }
}

// Keep an entry, or with none forget the row.
function keep(id, entry) {
  if (entry) entries.set(id, entry);
  else entries.delete(id);
  store(storageKey(id), entry && JSON.stringify(entry));
}

// Tells this browser's answers from others', so that its later ones may replace its earlier.
const browser = stored(`alframe-browser:${study.key}`) ?? crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
store(`alframe-browser:${study.key}`, browser);

function followOtherTabs(onChange) {
  addEventListener("storage", ({ key, newValue }) => {
    if (!key?.startsWith(storageKey(""))) return;
    const id = key.slice(storageKey("").length);
    if (newValue) entries.set(id, JSON.parse(newValue));
    else entries.delete(id);
    onChange();
  });
}

// A page that has moved, or been sent again, offers the answers given on the other. It never assumes them.
function drawCopies() {
  const offer = ([folder, others]) => {
    const lacking = ([id, other]) =>
      entries.get(id)?.label === undefined && (other.label !== undefined || !entries.has(id));
    const rest = [...others].filter(lacking);
    if (folder === here || !rest.length) return [];
    const close = (taken) => () => {
      for (const [id, entry] of taken) keep(id, entry);
      copies.delete(folder);
      go(nextOpen());
    };
    const where = folder ? `in ${decodeURIComponent(folder)}` : "from before it was updated";
    return element(
      "p",
      { className: "warning" },
      `This browser has your work on ${counted(rest.length, "row")} of this page ${where}. `,
      element("button", { onclick: close(rest) }, "Continue with it here"),
      " ",
      element("button", { onclick: close([]) }, "Not now"),
    );
  };
  byId("copies").replaceChildren(...[...copies].flatMap(offer));
}
