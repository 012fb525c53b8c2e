// Drawing the page as a whole, and starting it.

// Show `current` afresh.
function drawRow() {
  byId("item").hidden = byId("answers").hidden = !current;
  byId("finished").hidden = Boolean(current);
  if (current) {
    drawItem(current);
    resetOptions();
    byId("note").value = entryOf(current).note ?? "";
  }
  byId("main").scrollTop = 0;
  drawState();
}

// Bring all else in line with the entries, without disturbing the row in view.
function drawState() {
  drawProgress(rows());
  drawFooter();
  drawSaving();
  drawCopies();
  if (current) {
    byId("status").replaceChildren(...status(current));
    markOptions();
  }
  keepFocus();
}

function drawProgress(all) {
  const labelled = all.filter(isLabelled).length;
  const skipped = all.filter(isSkipped).length;
  byId("count").textContent = `${labelled} of ${all.length} labelled${skipped ? `, ${skipped} skipped` : ""}`;
  Object.assign(byId("progress"), { max: all.length || 1, value: labelled + skipped });
  const done = all.length ? "Every row is labelled" : "No rows are waiting";
  byId("summary").textContent = skipped ? `Done, but for ${skipped} skipped` : done;
  byId("revisit").hidden = !skipped;
  byId("back").disabled = current === all[0];
}

function drawFooter() {
  const unsure = Boolean(current && entryOf(current).unsure);
  const open = current && !isLabelled(current) && !isSkipped(current);
  byId("last").replaceChildren(...(last ? ["Last: ", isolated(last.id), ", ", ...status(last)] : []));
  byId("clear").disabled = !current || labelOf(current) === recordOf(current);
  byId("unsure").disabled = byId("skip").disabled = !current;
  byId("unsure").setAttribute("aria-pressed", unsure);
  byId("note").hidden = !unsure;
  byId("onward").textContent = open ? "Skip" : "Next";
}

setUpOptions();
setUpReview();
setUpControls();
followOtherTabs(drawState);
go(nextOpen());
showNewInstructions();
