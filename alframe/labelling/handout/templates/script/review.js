// The list of answers, the mark for "unsure", and the instructions.

function listEntry(row) {
  const src = row.parts.find((part) => part.src)?.src;
  const text = row.parts.find((part) => part.text)?.text.slice(0, 200) ?? "";
  const { unsure, note } = entryOf(row);
  const preview = [element("div", { className: "soft" }, isolated(row.id)), element("div", { dir: direction(text) }, text)];
  const remark = unsure && note ? [element("div", { className: "soft", dir: "auto" }, note)] : [];
  return element(
    "button",
    { value: row.id, onclick: () => leaveList(row) },
    ...(src ? [element("img", { src, alt: "", loading: "lazy" })] : []),
    element("span", { className: "preview" }, ...preview),
    element("span", { className: "said" }, element("strong", {}, ...status(row)), ...remark),
  );
}

function drawList() {
  const filters = { unsure: (row) => entryOf(row).unsure, skipped: isSkipped };
  const listed = rows().filter(filters[byId("filter").value] ?? ((row) => status(row).length));
  byId("entries").replaceChildren(listed.length ? "" : "None yet.");
  for (const row of listed) byId("entries").append(listEntry(row));
}

function review() {
  drawList();
  openDialog("list");
  byId("entries").lastElementChild?.focus();
}

function leaveList(row) {
  byId("list").close();
  go(row);
  focusWork();
}

function startOver() {
  const unsaved = `${counted(unsavedCount(), "answer")} not yet saved will be lost.`;
  if (!confirm(`Forget all the answers that this browser holds for this page? ${unsaved}`)) return;
  for (const id of [...entries.keys()]) keep(id);
  last = undefined;
  leaveList(nextOpen());
}

function toggleUnsure() {
  update(current, { unsure: !entryOf(current).unsure });
  drawState();
  if (entryOf(current).unsure) byId("note").focus();
}

// The instructions come first, and again whenever they or the descriptions have changed.
function showNewInstructions() {
  const key = `alframe-read:${study.key}:${study.reader}`;
  const [before, now] = [stored(key), byId("instructions").textContent + byId("descriptions").textContent];
  const changed = Boolean(now) && before !== null && before !== now;
  byId("guide-title").textContent = changed ? "The instructions have changed" : "Instructions";
  if (changed || (study.instructions && (before === null || !entries.size))) openDialog("guide");
  store(key, now);
}

function setUpReview() {
  const described = form.options.filter(({ description }) => description);
  byId("instructions").append(study.instructions ? paragraphs(study.instructions) : "");
  for (const { name, description } of described) {
    byId("descriptions").append(element("dt", { dir: "auto" }, name), element("dd", {}, paragraphs(description)));
  }
  byId("explain").hidden = !study.instructions && !described.length;
  byId("filter").onchange = drawList;
  byId("note").oninput = () => update(current, { note: byId("note").value });
}
