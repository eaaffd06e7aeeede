// The data, and what the reader has chosen. Python decided the edges and their verdicts, and
// rounded each number as it is printed.
// An edge's code is twice the place of its pair, plus 1 if it runs from the higher node.

const data = JSON.parse(byId("data").textContent);
const isBrowsing = data.hasLift;
const OPENING = "opening"; // the data's name for the rule that the page opens with
const pairOf = (code) => Math.floor(code / 2);
const isFromHigher = (code) => code % 2 === 1;
const givenLabel = (index) => (data.labels[index].trim() ? data.labels[index] : data.ids[index]);
const nodes = data.ids.map((id, index) => ({
  index,
  id,
  given: givenLabel(index),
  label: givenLabel(index), // the reader may change it
  words: data.words?.[index] ?? [],
  color: data.colors[index],
  x: data.x[index],
  y: data.y[index],
  degree: 0,
}));
const pairKey = (a, b) => Math.min(a, b) * nodes.length + Math.max(a, b);
for (const view of data.views) {
  view.places = new Map(view.pairs.low.map((node, place) => [pairKey(node, view.pairs.high[place]), place]));
  view.heat.places = new Map(view.heat.nodes.map((node, place) => [node, place]));
}
for (const code of data.views[0].choices[OPENING].edges) {
  for (const end of ["low", "high"]) nodes[data.views[0].pairs[end][pairOf(code)]].degree++;
}
const unstable = new Set(data.unstable);
const PENS = Object.fromEntries(data.pens.map((pen, depth) => [pen.look, { ...pen, depth }]));
const RANKINGS = Object.keys(data.rankings);

const TABS = data.groups ? ["map", "heat", "groups"] : ["map", "heat"];
// Among many groups the map shows no difference, so such a page opens with the charts.
const OPENING_TAB = data.groups && !data.sides.length ? "groups" : "map";

const state = {
  view: data.views[0],
  tab: OPENING_TAB,
  opening: true, // the edges that the page was written with, whatever the controls say
  top: data.start.top,
  ranking: data.start.ranking,
  heatBy: RANKINGS[0],
  selection: null, // {node}, {node, period}, {source, target} or {color}
  matches: null, // the nodes that the search finds
  missing: [], // what the address asks for in vain
  edges: [],
  links: [],
};

const showsAuthorsRule = () => state.opening && !data.start.isBackbone;
const bySize = (a, b) => state.view.sizes[b.index] - state.view.sizes[a.index] || b.degree - a.degree;
const isUnused = (index) => state.view.prevalence?.[index] === 0;
const colorKey = (color) => data.colorKeys.find((key) => key.color === color);

const shownStep = () => (state.opening ? 1 : state.top);
const shownChoice = () => state.view.choices[state.opening ? OPENING : state.ranking];
const shownRule = () => data.rules[state.opening ? OPENING : state.ranking][shownStep() - 1];
const shownWords = () => shownChoice().said[shownStep() - 1];
const shownHeadline = () => ({ map: shownWords(), heat: state.view.heat, groups: data.groups })[state.tab].headline;

// `get` gives the edge's value in a column, or null.
function edgeWith(view, source, target, place, get) {
  const verdict = view.verdicts[get("verdict")];
  return { source, target, place, get, verdict, pen: PENS[verdict.look] };
}

function edgeOf(code, view = state.view) {
  const { pairs, ways } = view;
  const place = pairOf(code);
  const [low, high] = [pairs.low[place], pairs.high[place]];
  const [source, target] = isFromHigher(code) ? [high, low] : [low, high];
  return edgeWith(view, source, target, place, (name) => pairs[name]?.[place] ?? ways[name]?.[code] ?? null);
}

// A pair that only the heat map holds has no place, and so no documents or intervals.
function edgeBetween(source, target, view = state.view) {
  const place = view.places.get(pairKey(source, target));
  if (place !== undefined) return edgeOf(2 * place + (source > target ? 1 : 0), view);
  const { places, cells } = view.heat;
  if (!places.has(source) || !places.has(target)) return null;
  const cell = places.get(source) * places.size + places.get(target);
  return edgeWith(view, source, target, null, (name) => cells[name]?.[cell] ?? null);
}

function shownEdges() {
  const { edges, steps, widths } = shownChoice();
  return edges.flatMap((code, i) => (steps[i] > shownStep() ? [] : [{ ...edgeOf(code), width: widths[i] }]));
}

// One line for each pair, back to front, with `both` set where the map has both directions.
function linksOf(edges) {
  const links = new Map();
  for (const edge of edges) {
    const other = links.get(edge.place);
    const heavier = other && other.get("weight") >= edge.get("weight") ? other : edge;
    links.set(edge.place, { ...heavier, both: Boolean(other) });
  }
  return [...links.values()].sort((a, b) => a.pen.depth - b.pen.depth || a.width - b.width);
}

const linksAt = (node) => state.links.filter((link) => link.source === node || link.target === node);

// The nodes that stay bright, or null if all do.
function focusedNodes() {
  const { selection, matches } = state;
  if (matches || !selection) return matches;
  if ("color" in selection) return new Set(nodes.filter((n) => n.color === selection.color).map((n) => n.index));
  if ("source" in selection) return new Set([selection.source, selection.target]);
  return new Set([selection.node, ...linksAt(selection.node).flatMap((link) => [link.source, link.target])]);
}
