// The heat map: one path for each shade, so that 40,000 cells stay a handful of elements.

const DIVERGING = ["#6a9fca", "#a1c4df", "#d3e4f0", "#f6f4f0", "#f7cfae", "#e58a55", "#b4461c"];
const SEQUENTIAL = ["#f6f4f0", "#d5e4ea", "#a9cadb", "#76a9c9", "#4685b4", "#255f96", "#123a68"];
const NO_VALUE = "#b5b5b5";
const SMALLEST_NAMED_CELL = 10;
const heatView = { cell: null, drawn: null }; // a cell of null is sized to suit the window

const heatScore = (row, column) =>
  scoreOf(heatEdge(data.heatNodes[row], data.heatNodes[column]), state.heatBy);

function heatScores() {
  const side = heatPlace.size;
  return Array.from({ length: side * side }, (_, cell) => {
    const [row, column] = [Math.floor(cell / side), cell % side];
    return row === column ? null : heatScore(row, column);
  });
}

// The colours, and the values at which one gives way to the next.
function heatScale(scores) {
  if (state.heatBy !== "weight") {
    return { colors: DIVERGING, cuts: [0.25, 0.5, 0.8, 1.25, 2, 4], text: (cut) => `${cut}×` };
  }
  const sorted = Float64Array.from(scores.filter((score) => score !== null)).sort();
  const at = (share) => sorted[Math.round(share * (sorted.length - 1))] ?? 0;
  const stepped = (low, high) => [1, 2, 3, 4, 5, 6].map((i) => low + ((high - low) * i) / 7);
  const short = (cuts, digits) => cuts.map((cut) => Number(cut.toPrecision(digits)));
  const text = (cut) => (isBrowsing ? `${Number((100 * cut).toPrecision(3))}%` : figure(cut));
  if (data.distance) {
    return { colors: [...SEQUENTIAL].reverse(), cuts: short(stepped(at(0.01), at(0.99)), 3), text };
  }
  if (at(0) < 0) {
    const reach = Math.max(-at(0.01), at(0.99)) || -at(0);
    return { colors: DIVERGING, cuts: short(stepped(-reach, reach), 2), text };
  }
  return { colors: SEQUENTIAL, cuts: short(stepped(0, at(0.99) || at(1) || 1), 2), text };
}

const shadeOf = (score, { colors, cuts }) =>
  score === null ? NO_VALUE : colors[cuts.filter((cut) => score >= cut).length];

function heatCells(cell) {
  const [side, scores] = [heatPlace.size, heatScores()];
  const scale = heatScale(scores);
  const paths = new Map();
  scores.forEach((score, place) => {
    const shade = shadeOf(score, scale);
    paths.set(shade, `${paths.get(shade) ?? ""}M${place % side} ${Math.floor(place / side)}h1v1h-1z`);
  });
  const communities = data.heatNodes.map((index) => nodes[index].community);
  const outlines = [...new Set(communities)].filter((c) => c !== null).map((community) => {
    const first = communities.indexOf(community);
    const size = communities.lastIndexOf(community) - first + 1;
    return svg("rect", {
      x: first, y: first, width: size, height: size, fill: "none", stroke: INK, "stroke-width": 1 / cell,
    });
  });
  return svg("g", { transform: `scale(${cell})`, "shape-rendering": "crispEdges" },
    [...paths].map(([shade, d]) => svg("path", { class: "cells", d, fill: shade })), outlines);
}

function heatAxis(cell, margin, isTop) {
  const size = Math.min(12, cell);
  const turned = (x, y, width, height) =>
    isTop ? { x: y, y: x, width: height, height: width } : { x, y, width, height };
  return svg("g", { "font-family": FONT, "font-size": size, fill: INK },
    svg("rect", { ...turned(-margin, -margin, margin, margin + cell * heatPlace.size + 1), fill: "#fff" }),
    data.heatNodes.map((index, place) => {
      const along = tenths((place + 0.5) * cell + 0.35 * size);
      const position = isTop
        ? { transform: `translate(${along} -12) rotate(-90)` }
        : { x: -12, y: along, "text-anchor": "end" };
      return [
        svg("rect", { ...turned(-8, place * cell, 6, cell), fill: nodes[index].color, "shape-rendering": "crispEdges" }),
        cell >= SMALLEST_NAMED_CELL && svg("text", position, cutTo(nodes[index].label, margin - 16, size)),
      ];
    }));
}

const heatMargin = (most) =>
  Math.ceil(Math.min(most, 22 + Math.max(...data.heatNodes.map((i) => textWidth(nodes[i].label, 12)))));

function drawHeatScene(cell, margin) {
  const axes = [heatAxis(cell, margin, false), heatAxis(cell, margin, true)];
  const corner = svg("rect", { x: -margin, y: -margin, width: margin, height: margin, fill: "#fff" });
  const cursor = svg("rect", { id: "cursor", width: 0, height: 0, fill: "none", stroke: "#000", "stroke-width": 2 });
  const element = svg("g", { transform: `translate(${margin} ${margin})` }, heatCells(cell), cursor, axes, corner);
  return { element, axes, corner, cursor, cell, margin, size: margin + cell * heatPlace.size + 4 };
}

function heatRoom() {
  const { width, height } = byId("stage").getBoundingClientRect();
  const [room, margin] = [Math.min(width, height) - 8, heatMargin(Math.min(165, width / 3.4))];
  const named = Math.min(44, (room - margin) / heatPlace.size);
  const bare = Math.min(SMALLEST_NAMED_CELL - 0.1, (room - 14) / heatPlace.size);
  return { margin, fit: named >= SMALLEST_NAMED_CELL ? named : bare };
}

function drawHeat() {
  const { margin, fit } = heatRoom();
  // A small table is worth scrolling for its names. A large one is first seen whole.
  const cell = heatView.cell ?? (heatPlace.size <= 60 ? Math.max(fit, SMALLEST_NAMED_CELL) : fit);
  const drawn = (heatView.drawn = drawHeatScene(cell, cell >= SMALLEST_NAMED_CELL ? margin : 14));
  fill(byId("heat"), svg("svg", { width: drawn.size, height: drawn.size }, drawn.element));
  pinHeatAxes();
  markHeatCell();
}

function pinHeatAxes() {
  const { scrollLeft: x, scrollTop: y } = byId("heat");
  const { axes, corner } = heatView.drawn;
  axes[0].setAttribute("transform", `translate(${x} 0)`);
  axes[1].setAttribute("transform", `translate(0 ${y})`);
  corner.setAttribute("transform", `translate(${x} ${y})`);
}

function selectedCell() {
  const { node, source = node, target = node } = state.selection ?? {};
  return heatPlace.has(source) && heatPlace.has(target)
    ? [heatPlace.get(source), heatPlace.get(target)]
    : null;
}

function markHeatCell() {
  const { cursor, cell, margin } = heatView.drawn;
  const chosen = selectedCell();
  const [y, x] = (chosen ?? [0, 0]).map((place) => place * cell);
  configured(cursor, { x, y, width: chosen ? cell : 0, height: chosen ? cell : 0 }, []);
  if (!chosen) return;
  const heat = byId("heat");
  heat.scrollLeft = clamp(heat.scrollLeft, margin + x + cell + 4 - heat.clientWidth, x);
  heat.scrollTop = clamp(heat.scrollTop, margin + y + cell + 4 - heat.clientHeight, y);
}

// A factor of 0 fits the whole table.
function zoomHeat(factor) {
  const cell = clamp(heatView.drawn.cell * factor, heatRoom().fit, 44);
  heatView.cell = factor > 1 ? Math.max(cell, SMALLEST_NAMED_CELL) : cell;
  drawHeat();
  showCaption();
}

function listenToHeat() {
  const heat = byId("heat");
  const last = heatPlace.size - 1;

  function selectionAt([row, column]) {
    const [source, target] = [data.heatNodes[row], data.heatNodes[column]];
    return row === column ? { node: source } : { source, target };
  }

  // On a name, the cell is that node's own.
  function selectionUnder(event) {
    const { cell, margin } = heatView.drawn;
    const box = heat.firstChild.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left - margin, event.clientY - box.top - margin];
    const [row, column] = [Math.floor(y / cell), Math.floor(x / cell)];
    const place = x < heat.scrollLeft ? [row, row] : y < heat.scrollTop ? [column, column] : [row, column];
    return x >= -margin && place.every((i) => i >= 0 && i <= last) ? selectionAt(place) : null;
  }

  heat.addEventListener("scroll", pinHeatAxes);
  heat.addEventListener("click", (event) => select(selectionUnder(event)));
  heat.addEventListener("pointerleave", () => showTip(null));
  heat.addEventListener("pointermove", (event) => {
    const under = selectionUnder(event);
    const isNode = under && "node" in under;
    const edge = under && !isNode && edgeBetween(under.source, under.target);
    showTip(isNode ? nodes[under.node].label : edge && edgeTip(edge, state.heatBy), event);
  });
  heat.addEventListener("keydown", (event) => {
    const direction = ARROWS.get(event.key);
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [[dx, dy], from] = [direction, selectedCell()];
    if (event.shiftKey) return heat.scrollBy(60 * dx, 60 * dy);
    select(selectionAt(from ? [clamp(from[0] + dy, 0, last), clamp(from[1] + dx, 0, last)] : [0, 0]));
  });
}
