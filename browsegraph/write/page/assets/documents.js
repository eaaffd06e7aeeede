// What lies behind a node or a pair: works and documents, or else the topics that documents share.

const { behind } = data;
const NO_EXCERPT = { "-1": "No text was found for it.", "-2": "The page had no room for this excerpt; “browsegraph explain” gives it." };

function excerptElement(place) {
  if (place < 0) return note(NO_EXCERPT[place]);
  const [topics, ...parts] = behind.excerpts[place];
  // Plain text and marked words take turns, and `topics` has a digit for each marked word.
  const marked = (word, place) => html("mark", { class: `of-${topics[Math.floor(place / 2)]}` }, word);
  return html("blockquote", { dir: "auto" }, parts.map((part, place) => (place % 2 ? marked(part, place) : part)));
}

const linked = (place, name) =>
  (behind.links?.[place] ? html("a", { href: behind.links[place], target: "_blank", rel: "noopener noreferrer" }, name) : name);

const documentDetails = (place, excerpt) => [
  behind.facts?.[place] ? html("p", { class: "note about", dir: "auto" }, behind.facts[place]) : null,
  excerpt !== undefined && excerptElement(excerpt),
];

const shareRow = (name, share, details) =>
  html("li", {}, html("div", { class: "row" }, rowParts(html("bdi", {}, name), `${(100 * share).toFixed(2)}%`)), details);

// Where the nodes are documents, these rows are of topics.
function documentRow([place, share, excerpt]) {
  const name = noun === "topic" ? linked(place, behind.names[place]) : numbered(behind.names[place], "topic");
  return shareRow(name, share, documentDetails(place, excerpt));
}

// `kind` is "nodes" or "pairs".
function behindListings(kind, place, title, explanation, key) {
  const found = behind.views[data.views.indexOf(state.view)][kind][place];
  if (!found) return [html("h3", {}, title), note("This page lists them only for the stronger pairs; “browsegraph explain” does for any pair of topics.")];
  const [documents, suppliers] = found;
  return [
    listing("suppliers", `Supplied most, by ${behind.supplier}`, explanation,
      suppliers.map(([supplier, share]) => shareRow(behind.suppliers[supplier], share))),
    listing("documents", title, [explanation, key], documents.map(documentRow))
      ?? [html("h3", {}, title), note("None.")],
  ];
}

// A node that is a document has a link, facts and an excerpt.
function documentItself(index) {
  const row = behind.own?.[index];
  if (!row) return null;
  const [place, , excerpt] = row;
  return [behind.links?.[place] ? html("p", {}, linked(place, labelOf(index))) : null, documentDetails(place, excerpt)];
}

function nodeEvidence(index) {
  return [
    documentItself(index),
    behindListings("nodes", index, noun === "topic" ? "Top documents" : "Main topics", `Each one’s share of this ${noun}.`),
  ];
}

function pairEvidence({ place, source, target, get }) {
  if (get("weight") < 0) return note(`The two ${noun}s keep apart, so no ${otherNoun}s lie behind this edge.`);
  const explanation = isBrowsing
    ? "Each one’s share of this edge’s weight."
    : `Each one’s share of the overlap between the two ${noun}s${noun === "topic" ? "" : ", in which rare topics count for more"}.`;
  const ends = [...new Set([source, target])].sort((a, b) => a - b);
  const key = behind.excerpts.length > 0 && data.words && [" Words of ",
    ends.map((node, i) => [i > 0 && " and of ", html("mark", { class: `of-${i}` }, labelOf(node))]), "."];
  return behindListings("pairs", place, noun === "topic" ? "Documents behind it" : "Shared topics", explanation, key);
}
