// What this browser keeps. Each row has its own item of storage, so that two tabs cannot undo each other.
// An entry may have: label, replaced (earlier labels), skipped, unsure, note, saved; typed and ticked (not yet entered).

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

// Keep an entry, or with none forget the row.
function keep(id, entry) {
  if (entry) entries.set(id, entry);
  else entries.delete(id);
  try {
    if (entry) localStorage.setItem(storageKey(id), JSON.stringify(entry));
    else localStorage.removeItem(storageKey(id));
  } catch {
    byId("unkept").hidden = false;
  }
}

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
    const adopt = () => {
      others.forEach((entry, id) => keep(id, entry));
      go(nextOpen());
    };
    const where = folder ? `in ${decodeURIComponent(folder)}` : "from before it was updated";
    const words = `This browser has your work on ${counted(others.size, "row")} of this page ${where}. `;
    return element("p", { className: "warning" }, words, element("button", { onclick: adopt }, "Continue with it here"));
  };
  byId("copies").replaceChildren(...(entries.size ? [] : [...copies].filter(([folder]) => folder !== here).map(offer)));
}
