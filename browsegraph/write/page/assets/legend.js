// The legend, as entries of a small drawing and a text that the page and the download share.

const SYMBOL_WIDTH = 30;

function lineSymbol(pen, width, heads) {
  const [a, b] = [{ x: -1, y: 7, r: 0 }, { x: SYMBOL_WIDTH, y: 7, r: 0 }];
  return lineElement(lineShapes(a, b, width, heads), width, pen, {});
}

const penSymbol = (pen) => lineSymbol(pen, pen.is_bold ? 3.4 : 1.1 + pen.weight);
const circleSymbol = (r, looks) => svg("circle", { cx: SYMBOL_WIDTH / 2, cy: Math.max(7, r), r: tenths(r), ...looks });
const squareSymbol = (fill, stroke) => svg("rect", { x: 4, y: 0.5, width: 22, height: 13, fill, stroke });
const cellSymbol = (pen, shade) =>
  svg("path", { transform: "translate(8 0) scale(14)", d: `M0 0${pen.cell}`, fill: pen.is_bold ? pen.color : shade });

const mapEntries = () => [
  ...Object.entries(shownWords().keys).map(([look, text]) => ({ symbol: penSymbol(PENS[look]), text })),
  unstable.size && {
    symbol: circleSymbol(5, ringLooks("#767c84", 5)), text: `Hollow, ${counted(unstable.size, noun)}: ${data.unstableMeans}`,
  },
  data.focal.length && { symbol: circleSymbol(6, FOCAL), text: "Ringed: the focus" },
  nodes.some((node) => isUnused(node.index)) && {
    symbol: circleSymbol(4, { fill: "#fff", stroke: "#767c84" }), text: `A ${noun} that does not occur here`,
  },
];

// The sample lines and circles, drawn just as large as they are in this scene.
function scaleEntries({ spots, thinning }) {
  const { prevalence, sizes } = state.view;
  const { samples, sampled } = shownChoice();
  const used = nodes.filter(({ index }) => !isUnused(index)).sort(bySize);
  return [
    ...samples.map(([value, width]) =>
      ({ symbol: lineSymbol(PENS[sampled], lineWidth(width, thinning)), text: `Width: ${data.rankings[state.ranking]} ${value}` })),
    data.directed && { symbol: lineSymbol(PENS[sampled], 1.2, { headAtEnd: true }), text: data.arrows },
    ...(prevalence && new Set(sizes).size > 1 ? [used.at(-1), used[0]] : []).map(({ index }) => ({
      symbol: circleSymbol(spots[index].r, { fill: "#9aa0a6" }),
      size: 2 * spots[index].r,
      text: `Size: ${percent(prevalence[index])} of ${corpusName()}`,
    })),
  ].filter(Boolean);
}

const heatEntries = () => [
  ...Object.entries(state.view.heat.keys).map(([look, text]) => ({ symbol: cellSymbol(PENS[look], "#767c84"), text })),
  data.communities && { symbol: squareSymbol("none", INK), text: "Pairs in one cluster" },
];

const strongestEntries = () => shading().strongest.map((code) => edgeOf(code)).map((edge) => ({
  symbol: cellSymbol(edge.pen, "#767c84"),
  text: `${edgeName({ ...edge, both: state.heatBy !== "weight" })}: ${scoreText(edge, state.heatBy)}${edge.verdict.isListed ? `. ${edge.verdict.words}` : ""}`,
  selection: { source: edge.source, target: edge.target },
}));

const colorEntries = () => data.colorKeys.map(({ color, text, title }) => ({
  selection: title && { color },
  symbol: circleSymbol(6, { fill: color }),
  text: withLabels(text),
}));

// The colours come first where they show a contrast.
function legendSections(scene) {
  const section = (title, entries) => ({ title, entries: entries.filter(Boolean) });
  const colors = section(data.colorMeans, colorEntries());
  const isContrast = data.sides.length > 0;
  let sections;
  if (state.tab === "groups") {
    // Here grey means that a topic may not vary, and not that it is in no cluster.
    sections = [section(data.colorMeans, colorEntries().filter(({ selection }) => selection))];
  } else if (state.tab === "map") {
    const lines = section("Lines", mapEntries());
    const scale = section("Scale", scaleEntries(scene));
    sections = isContrast ? [colors, lines, scale] : [lines, colors, scale];
  } else {
    const shades = shading().legend.map(([color, text]) => ({ symbol: squareSymbol(color, "#dcdad4"), text }));
    const cells = [
      section("Cells", heatEntries()),
      section(capital(scoreName(state.heatBy)), shades),
      section("Strongest pairs", strongestEntries()),
    ];
    sections = isContrast ? [colors, ...cells] : [...cells, colors];
  }
  return sections.filter(({ entries }) => entries.length);
}

function icon({ symbol, size = 0 }) {
  const [width, height] = [Math.max(SYMBOL_WIDTH, size), Math.max(14, size)];
  return svg("svg", { width, height, viewBox: `${(SYMBOL_WIDTH - width) / 2} 0 ${width} ${height}`, "aria-hidden": "true" }, symbol);
}

function legendRow(entry) {
  const parts = [icon(entry), html("span", { class: "name" }, entry.text)];
  if (!entry.selection) return html("li", { class: "row" }, parts);
  return html("li", {}, html("button", { class: "row", onclick: () => follow(entry.selection) }, parts));
}

function showLegend() {
  const notes = state.tab === "groups" && [html("h3", {}, "The charts"), html("p", {}, data.groups.notes.join(" "))];
  fill(byId("legend"), notes, legendSections(mapView.scene).map(({ title, entries }) =>
    [html("h3", {}, title), html("ul", { id: title === "Scale" && "scale" }, entries.map(legendRow))]));
}

// The circles grow with a zoom, and their samples with them.
function showScale() {
  if (byId("scale")) fill(byId("scale"), scaleEntries(mapView.scene).map(legendRow));
}
