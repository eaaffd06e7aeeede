// Finding nodes by label, id or word, whatever the case and accents.

const MOST_RESULTS = 30;
// Accents, the vowel marks of Hebrew and Arabic, the hamza and the tatweel.
const MARKS = /[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0621\u0640\u064b-\u065f\u0670\u06d6-\u06ed]/g;
const ALIKE = { "‘": "'", "’": "'", "ς": "σ", "\u0671": "\u0627", "\u0649": "\u064a", "\u06cc": "\u064a", "\u0629": "\u0647", "\u06a9": "\u0643" };
const folded = (text) => text.normalize("NFKD").replace(MARKS, "").toLowerCase().replace(/[^\w ]/g, (letter) => ALIKE[letter] ?? letter);
const spaced = (text) => ` ${text.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")} `;

const FITS = { wholeWord: 0, startOfWord: 1, partOfWord: 2, none: 3 };
const MOST_TEXTS = 100; // more than a node has, so that a rank can hold both a fit and a text's place
const NAME_TEXTS = 2; // a node's texts are its label, its id and then its words

function fit(term, text) {
  if (!text.includes(term)) return FITS.none;
  if (spaced(text).includes(spaced(term))) return FITS.wholeWord;
  if (spaced(text).includes(spaced(term).trimEnd())) return FITS.startOfWord;
  return FITS.partOfWord;
}

// The nodes that match, best first: an exact name, then by how well the terms fit, and then by
// where: the label or id before the topic's words.
function searchFor(query) {
  const bare = query.replace(new RegExp(`^(?:${noun}[\\s_#]*|#)`), ""); // "Topic 93" is 93
  const terms = query.split(/\s+/);
  const found = nodes.map((node) => {
    node.folded ??= [node.label, node.id, ...node.words].map(folded);
    const isExact = node.folded.slice(0, NAME_TEXTS).some((text) => text === query || text === bare);
    if (isExact) return { node, rank: -1 };
    const ranks = terms.map((term) => Math.min(...node.folded.map((text, place) => MOST_TEXTS * fit(term, text) + place)));
    const words = ranks.flatMap((rank) => node.words[(rank % MOST_TEXTS) - NAME_TEXTS] ?? []);
    return { node, rank: Math.max(...ranks), words };
  });
  return found.filter(({ rank }) => rank < MOST_TEXTS * FITS.none).sort((a, b) => a.rank - b.rank || bySize(a.node, b.node));
}

function clearSearch() {
  byId("search").value = "";
  state.matches = null;
}

function listenToSearch() {
  const input = byId("search");
  const list = byId("results");
  let results = [];
  let active = 0;

  function openList() {
    list.hidden = false;
    input.setAttribute("aria-expanded", "true");
  }

  function closeList() {
    list.hidden = true;
    input.setAttribute("aria-expanded", "false");
    input.removeAttribute("aria-activedescendant");
  }

  function activate(place) {
    active = (place + results.length) % results.length;
    results.forEach((_, i) => list.children[i].setAttribute("aria-selected", i === active));
    input.setAttribute("aria-activedescendant", `result-${active}`);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function finish(selection) {
    clearSearch();
    closeList();
    if (selection) follow(selection);
    else redraw();
  }

  function update() {
    const query = folded(input.value).trim();
    const found = query ? searchFor(query) : [];
    results = found.slice(0, MOST_RESULTS);
    state.matches = query ? new Set(found.map(({ node }) => node.index)) : null;
    const more = found.length - results.length;
    fill(list,
      results.map(({ node, words }, place) =>
        html("li", { id: `result-${place}`, class: "row", role: "option", onclick: () => finish({ node: node.index }) },
          dot(node.color), html("bdi", { class: "name" }, node.label),
          words && html("bdi", { class: "note" }, words.join(", ")))),
      (!found.length || more > 0) && html("li", { class: "note" }, more ? `and ${more} more` : `No ${noun} matches.`));
    if (query) openList();
    else closeList();
    if (results.length) activate(0);
    byId("announcer").textContent = query && `${counted(found.length, noun)} found`;
    if (state.tab === "map") drawMap();
  }

  input.placeholder = data.words ? "Search topics and their words" : `Search ${noun}s`;
  input.addEventListener("input", update);
  input.addEventListener("focus", () => input.value && update());
  input.addEventListener("blur", closeList);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or the blur closes it first
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (!input.value) results = [];
    const [, step] = ARROWS.get(event.key) ?? []; // only up and down
    if (step && results.length) activate(active + step);
    else if (event.key === "Enter" && results.length) finish({ node: results[active].node.index });
    else if (event.key === "Escape") finish(null);
    else return;
    event.preventDefault();
  });
}
