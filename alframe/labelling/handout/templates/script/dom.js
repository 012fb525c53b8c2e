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

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const MENTIONS = /((?<!\S)(?:@\w+|https?:\S+))/g;

// That of most of its words. A browser goes by the first letter, which may be of a mention or an address.
function direction(text) {
  const words = text.replace(MENTIONS, "").match(/\p{L}+/gu) ?? [];
  const lead = words.reduce((sum, word) => sum + (RIGHT_TO_LEFT.test(word) ? 1 : -1), 0);
  return (lead ? lead > 0 : RIGHT_TO_LEFT.test(words.join(""))) ? "rtl" : "ltr";
}

// A user's text, in which each paragraph takes its own direction.
function paragraphs(text) {
  const pieces = (line) => line.split(MENTIONS).map((piece, place) => (place % 2 ? isolated(piece) : piece));
  const paragraph = (line) => element("div", { dir: direction(line) }, ...(line ? pieces(line) : [element("br", {})]));
  return element("div", { className: "text" }, ...text.split(/\r\n?|\n/).map(paragraph));
}
