// What lies behind a node or a pair: sources and documents, or else the topics that documents share.

const { behind } = data;
const NO_EXCERPT = { "-1": "No text was found for it.", "-2": "The page had no room for this excerpt; “browsegraph explain” gives it." };

function excerptElement(place) {
  if (place < 0) return note(NO_EXCERPT[place]);
  const [topics, ...parts] = behind.excerpts[place];
  // Plain text and marked words take turns, and `topics` has a digit for each marked word.
  const marked = (word, place) => html("mark", { class: `of-${topics[Math.floor(place / 2)]}` }, word);
  return html("blockquote", { dir: "auto" }, parts.map((part, place) => (place % 2 ? marked(part, place) : part)));
}

// The text that an excerpt was cut from, if the page had room for it and there is more to read.
function wholePassage(place, excerpt) {
  const text = behind.passages[place];
  const quoted = behind.excerpts[excerpt]?.slice(1).join("") ?? "";
  if (!text || text.split(/\s+/).join(" ") === quoted) return null;
  return html("details", { class: "passage" }, html("summary", {}, "Read the whole text"), html("p", { dir: "auto" }, text));
}

const linked = (place, name) =>
  (behind.links?.[place] ? html("a", { href: behind.links[place], target: "_blank", rel: "noopener noreferrer" }, name) : name);

const documentDetails = (place, excerpt) => [
  behind.facts?.[place] ? html("p", { class: "note about", dir: "auto" }, behind.facts[place]) : null,
  excerpt !== undefined && [excerptElement(excerpt), wholePassage(place, excerpt)],
];

const wholePercent = (value) => (value ? `${(100 * value).toFixed(value < 0.1 ? 1 : 0)}%` : "under 0.1%");
const shareRow = (name, value, details) =>
  html("li", {}, html("div", { class: "row" }, rowParts(html("bdi", {}, name), value)), details);

// `part` is the document's part of all that the corpus supplies, and `share` is how much of the
// document itself is about the topic. Where the nodes are documents, these rows are of topics.
function documentRow([place, part, share, excerpt], showsShare) {
  const name = noun === "topic" ? linked(place, behind.names[place]) : numbered(behind.names[place], "topic");
  return shareRow(name, wholePercent(showsShare ? share : part), documentDetails(place, excerpt));
}

const behindOf = (kind, place) => behind.views[data.views.indexOf(state.view)][kind][place];

function supplierListings(ofEachKind, what) {
  return ofEachKind.map((suppliers, kind) => {
    const by = behind.supplierKinds[kind];
    return listing("suppliers", `Its largest sources${by && `, by ${by}`}`,
      `Each one’s part of ${what}, beside its part of ${corpusName()}.`,
      suppliers.map(([supplier, part, size]) =>
        shareRow(behind.suppliers[supplier], `${wholePercent(part)} (${wholePercent(size)})`)));
  });
}

const documentListing = (title, explanation, rows, showsShare) =>
  listing("documents", title, explanation, rows.map((row) => documentRow(row, showsShare)))
    ?? [html("h3", {}, title), note("None.")];

// A node that is a document has a link, facts and an excerpt.
function documentItself(index) {
  const row = behind.selves?.[index];
  if (!row) return null;
  const [place, , , excerpt] = row;
  return [behind.links?.[place] ? html("p", {}, linked(place, labelOf(index))) : null, documentDetails(place, excerpt)];
}

const ABOUT_SHARES = "With how much of each one is about this topic.";

function nodeEvidence(index) {
  const [documents, suppliers] = behindOf("nodes", index);
  if (noun !== "topic") {
    return [documentItself(index), documentListing("Main topics", `Each one’s share of this ${noun}.`, documents, false)];
  }
  return [supplierListings(suppliers, "this topic"), documentListing("Top documents", ABOUT_SHARES, documents, true)];
}

// The documents of one group of the contrast.
const periodEvidence = (index, period) => behind?.groups &&
  documentListing(`Top documents in ${isolated(data.groups.titles[period])}`, ABOUT_SHARES, behind.groups[index][period], true);

// A sentence on the one source or document that supplies much of a pair, if one does.
function pairRemark({ place }) {
  const [, , remark] = behindOf("pairs", place) ?? [];
  return remark;
}

function pairEvidence({ place, source, target, get }) {
  if (get("weight") < 0) return note(`The two ${noun}s keep apart, so no ${otherNoun}s lie behind this link.`);
  const title = noun === "topic" ? "Documents behind it" : "Shared topics";
  const found = behindOf("pairs", place);
  if (!found) return [html("h3", {}, title), note("This page lists them only for the stronger pairs; “browsegraph explain” does for any pair of topics.")];
  const [documents, suppliers] = found;
  const what = isBrowsing ? "this link" : `the overlap between the two ${noun}s`;
  const explanation = `Each one’s part of ${what}${isBrowsing || noun === "topic" ? "" : ", in which rare topics count for more"}.`;
  const ends = [...new Set([source, target])].sort((a, b) => a - b);
  const key = behind.excerpts.length > 0 && data.words && [" Words of ",
    ends.map((node, i) => [i > 0 && " and of ", html("mark", { class: `of-${i}` }, labelOf(node))]), "."];
  return [supplierListings(suppliers, what), documentListing(title, [explanation, key], documents, false)];
}
