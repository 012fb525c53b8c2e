// Drawing the row in view: its images and texts, or a pair side by side.

const isImage = (part) => "path" in part;
const isSide = (part) => form.kind === "pair" && ["left", "right"].includes(part.name);
const title = (part) => element("div", { className: "title" }, isolated(part.name));

function picture({ path, src }) {
  const missing = element("p", { className: "warning" }, `This image cannot be shown${path && `: ${path}`}`);
  if (!src) return missing;
  const image = element("img", { src, alt: "The image to label" });
  image.onload = () => image.classList.toggle("tiny", image.naturalWidth <= 64);
  image.onerror = () => image.replaceWith(missing);
  return element("div", { className: "picture" }, image);
}

function drawItem(row) {
  byId("votes").replaceChildren(...(row.votes ? [paragraphs(row.votes)] : []));
  const group = (className, nodes) => (nodes.length ? [element("div", { className }, ...nodes)] : []);
  const side = (part) => element("div", {}, title(part), isImage(part) ? picture(part) : paragraphs(part.text));
  const parts = row.parts.filter((part) => !isSide(part));
  const texts = parts.filter((part) => !isImage(part));
  const titled = texts.length > 1 || form.kind === "pair";
  byId("item").replaceChildren(
    element(
      "div",
      { className: row.parts.length ? "soft" : "text" },
      "id ",
      element("bdi", { id: "id" }, row.id),
      element("strong", { id: "status" }),
    ),
    ...group("pictures", parts.filter(isImage).map(picture)),
    ...texts.flatMap((part) => [...(titled ? [title(part)] : []), paragraphs(part.text)]),
    ...group("sides", row.parts.filter(isSide).sort((a, b) => a.name.localeCompare(b.name)).map(side)),
  );
}

// A row's state in a few words, or none if it is untouched.
function status(row) {
  const { unsure } = entryOf(row);
  const changed = row.record && labelOf(row) !== recordOf(row);
  const words = [
    isLabelled(row) && [isolated(labelOf(row))],
    isSkipped(row) && ["skipped"],
    unsure && ["unsure"],
    changed && ["on record as ", isolated(recordOf(row))],
    draftOf(row) && [isolated(draftOf(row)), " not entered"],
  ];
  return words.filter(Boolean).flatMap((nodes, place) => (place ? [", ", ...nodes] : nodes));
}
