// The heat map: one path for each shade, so that 40,000 cells stay a handful of elements.

const SMALLEST_NAMED_CELL = 10;
const heatView = { cell: null, drawn: null }; // a cell of null is sized to suit the window

const shading = () => state.view.heat.shadings[state.heatBy];

const heatNodes = () => state.view.heat.nodes;

function heatCells(cell) {
  const side = heatNodes().length;
  const { shades, colors } = shading();
  const { verdicts, heat } = state.view;
  const paths = new Map(); // by colour
  heat.cells.verdict.forEach((verdict, place) => {
    const [x, y] = [place % side, Math.floor(place / side)];
    if (x === y) return;
    const pen = PENS[verdicts[verdict].look];
    const color = pen.is_bold ? pen.color : colors[shades[place]];
    listIn(paths, color).push(`M${x} ${y}${pen.cell}`);
  });
  const communities = heatNodes().map((index) => data.communities?.[index] ?? null);
  const outlines = [...new Set(communities)].filter((c) => c !== null).map((community) => {
    const first = communities.indexOf(community);
    const size = communities.lastIndexOf(community) - first + 1;
    return svg("rect", {
      x: first, y: first, width: size, height: size, fill: "none", stroke: INK, "stroke-width": 1 / cell,
    });
  });
  return svg("g", { transform: `scale(${cell})`, "shape-rendering": "crispEdges" },
    [...paths].map(([color, cells]) => svg("path", { class: "cells", d: cells.join(""), fill: color })), outlines);
}

// Labels that are still the same once cut get their ids.
function heatNames(room, size) {
  const cut = heatNodes().map((index) => cutTo(nodes[index].label, room, size));
  return heatNodes().map((index, place) =>
    (cut.indexOf(cut[place]) === cut.lastIndexOf(cut[place]) ? cut[place] : cutTo(`${nodes[index].id}: ${nodes[index].label}`, room, size)));
}

function heatAxis(cell, margin, names, { isTop }) {
  const size = Math.min(12, cell);
  const turned = (x, y, width, height) =>
    isTop ? { x: y, y: x, width: height, height: width } : { x, y, width, height };
  return svg("g", { "font-family": FONT, "font-size": size, fill: INK },
    svg("rect", { ...turned(-margin, -margin, margin, margin + cell * heatNodes().length + 1), fill: "#fff" }),
    heatNodes().map((index, place) => {
      const along = tenths((place + 0.5) * cell + 0.35 * size);
      const position = isTop
        ? { transform: `translate(${along} -12) rotate(-90)` }
        : { x: -12, y: along, "text-anchor": "end" };
      return [
        svg("rect", { ...turned(-8, place * cell, 6, cell), fill: nodes[index].color, "shape-rendering": "crispEdges" }),
        names && svg("text", { ...position, "font-weight": data.focal.includes(index) && "bold" }, isolated(names[place])),
      ];
    }));
}

const heatMargin = (most) =>
  Math.ceil(Math.min(most, 22 + Math.max(...heatNodes().map((i) => textWidth(nodes[i].label, 12)))));

function drawHeatScene(cell, margin) {
  const names = cell >= SMALLEST_NAMED_CELL && heatNames(margin - 16, Math.min(12, cell));
  const leftAxis = heatAxis(cell, margin, names, { isTop: false });
  const topAxis = heatAxis(cell, margin, names, { isTop: true });
  const corner = svg("rect", { x: -margin, y: -margin, width: margin, height: margin, fill: "#fff" });
  const cursor = svg("rect", { id: "cursor", width: 0, height: 0, fill: "none", stroke: "#000", "stroke-width": 2 });
  const element = svg("g", { transform: `translate(${margin} ${margin})` }, heatCells(cell), cursor, leftAxis, topAxis, corner);
  return { element, leftAxis, topAxis, corner, cursor, cell, margin, size: margin + cell * heatNodes().length + 4 };
}

function heatRoom() {
  const { width, height } = byId("stage").getBoundingClientRect();
  const room = Math.min(width, height) - 8;
  const margin = heatMargin(Math.min(165, width / 3.4));
  const named = Math.min(44, (room - margin) / heatNodes().length);
  const bare = Math.min(SMALLEST_NAMED_CELL - 0.1, (room - 14) / heatNodes().length);
  return { margin, fit: named >= SMALLEST_NAMED_CELL ? named : bare };
}

function drawHeat() {
  const { margin, fit } = heatRoom();
  // A small table is worth scrolling for its names. A large one is first seen whole.
  const cell = heatView.cell ?? (heatNodes().length <= 60 ? Math.max(fit, SMALLEST_NAMED_CELL) : fit);
  const drawn = drawHeatScene(cell, cell >= SMALLEST_NAMED_CELL ? margin : 14);
  heatView.drawn = drawn;
  fill(byId("heat"), svg("svg", { width: drawn.size, height: drawn.size }, drawn.element));
  pinHeatAxes(drawn);
  markHeatCell();
}

function pinHeatAxes({ leftAxis, topAxis, corner }, x = byId("heat").scrollLeft, y = byId("heat").scrollTop) {
  leftAxis.setAttribute("transform", `translate(${x} 0)`);
  topAxis.setAttribute("transform", `translate(0 ${y})`);
  corner.setAttribute("transform", `translate(${x} ${y})`);
}

// The selection's [row, column], or null if the heat map does not hold it.
function selectedCell() {
  const { node, source = node, target = node } = state.selection ?? {};
  const cell = [source, target].map((end) => state.view.heat.places.get(end));
  return cell.includes(undefined) ? null : cell;
}

function placeCursor({ cursor, cell }) {
  const chosen = selectedCell();
  const [y, x] = (chosen ?? [0, 0]).map((place) => place * cell);
  configured(cursor, { x, y, width: chosen ? cell : 0, height: chosen ? cell : 0 }, []);
  return chosen && { x, y };
}

function markHeatCell() {
  const { cell, margin } = heatView.drawn;
  const chosen = placeCursor(heatView.drawn);
  if (!chosen) return;
  const { x, y } = chosen;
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
  const last = heatNodes().length - 1;

  function selectionAt([row, column]) {
    const [source, target] = [heatNodes()[row], heatNodes()[column]];
    return row === column ? { node: source } : { source, target };
  }

  // A name on an axis selects its node, as that node's cell on the diagonal does.
  function selectionUnder(event) {
    const { cell, margin } = heatView.drawn;
    const box = heat.firstChild.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left - margin, event.clientY - box.top - margin];
    const [row, column] = [Math.floor(y / cell), Math.floor(x / cell)];
    let place = [row, column];
    if (x < heat.scrollLeft) place = [row, row];
    else if (y < heat.scrollTop) place = [column, column];
    return x >= -margin && place.every((i) => i >= 0 && i <= last) ? selectionAt(place) : null;
  }

  function tipOf(selection) {
    if ("node" in selection) return labelOf(selection.node);
    const edge = edgeBetween(selection.source, selection.target);
    return edge && edgeTip(edge, state.heatBy);
  }

  function cellAfterStep(dx, dy) {
    const selected = selectedCell();
    if (!selected) return [0, 0];
    const [row, column] = selected;
    return [clamp(row + dy, 0, last), clamp(column + dx, 0, last)];
  }

  heat.addEventListener("scroll", () => pinHeatAxes(heatView.drawn));
  heat.addEventListener("click", (event) => select(selectionUnder(event)));
  heat.addEventListener("pointerleave", () => showTip(null));
  heat.addEventListener("pointermove", (event) => {
    const under = selectionUnder(event);
    showTip(under && tipOf(under), event);
  });
  heat.addEventListener("keydown", (event) => {
    const direction = ARROWS.get(event.key);
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [dx, dy] = direction;
    if (event.shiftKey) return heat.scrollBy(60 * dx, 60 * dy);
    select(selectionAt(cellAfterStep(dx, dy)), "arrows");
  });
}
