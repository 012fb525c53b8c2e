// The study's data, and the making of elements.

const byId = (id) => document.getElementById(id);
const study = JSON.parse(byId("study").textContent);
const form = study.form;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Strings among `children` become text nodes, so nothing of a user's is ever parsed as HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A few words of a user's, whose direction does not disturb the words around them.
const isolated = (text) => element("bdi", {}, text);

// A user's text, in which each paragraph takes its own direction.
function paragraphs(text) {
  const lines = text.split(/\r\n?|\n/).map((line) => element("div", { dir: "auto" }, line || element("br", {})));
  return element("div", { className: "text" }, ...lines);
}
