// Drawing the map in pixels, for the screen and for the download alike. Looks are attributes,
// not style rules, so that a saved picture needs nothing else.

const FOCAL = { fill: "none", stroke: INK, "stroke-width": 1.5 };
const FADED = { "fill-opacity": 0.2, "stroke-opacity": 0.2 }; // far quicker to paint than opacity

// A pair that differs has no direction.
const hasHeads = ({ pen }) => data.directed && !pen.is_bold;
const lineWidth = (width, thinning) => 0.45 + thinning * width;

// The scale and offset at which the whole map fits a frame, with room for labels.
function fitted(width, height) {
  const radius = (node) => Math.max(...data.views.map((view) => view.sizes[node.index]));
  const extent = (axis) => nodes.reduce(
    ([low, high], n) => [Math.min(low, n[axis] - radius(n)), Math.max(high, n[axis] + radius(n))],
    [Infinity, -Infinity]);
  const [left, right] = extent("x");
  const [top, bottom] = extent("y");
  const margin = clamp(width / 22, 14, 50);
  const scale = clamp(
    Math.min((width - 2 * margin) / (right - left), (height - 56) / (bottom - top)), 1e-6, 0.6);
  // A wide map in a tall frame is stretched a little, to make room for more labels.
  const stretch = clamp((height - 110) / (scale * (bottom - top)), 1, width < 500 ? 1.8 : 1.2);
  return {
    scale,
    stretch,
    fitScale: scale,
    x: width / 2 - (scale * (left + right)) / 2,
    y: height / 2 - (scale * stretch * (top + bottom)) / 2,
    height: scale * stretch * (bottom - top),
    width: scale * (right - left),
  };
}

// Circles grow more slowly than the distances between them, so zooming in makes room.
function spotsOf({ scale, stretch, fitScale, x, y }) {
  const growth = Math.min(scale, Math.sqrt(scale * fitScale));
  const least = clamp(24 * scale, nodes.length > 800 ? 1.8 : 2.8, 4);
  return nodes.map((node) => ({
    x: node.x * scale + x,
    y: node.y * scale * stretch + y,
    r: least + 0.9 * growth * state.view.sizes[node.index],
  }));
}

const pointText = (x, y) => `${tenths(x)} ${tenths(y)}`;
const loopOf = ({ x, y, r }) => ({ x: x + 0.8 * r + 2, y: y - 0.8 * r - 2, r: 5 + r / 4 });

function lineShapes(a, b, width, { headAtEnd = false, headAtStart = false } = {}) {
  const length = Math.hypot(b.x - a.x, b.y - a.y) || 1;
  const [ux, uy] = [(b.x - a.x) / length, (b.y - a.y) / length];
  const at = (along, across = 0) =>
    pointText(a.x + ux * along - uy * across, a.y + uy * along + ux * across);
  const [start, end] = [a.r + 1, length - b.r - 1];
  const head = clamp((end - start) / 2.5, 0, Math.min(4.5 + 1.9 * width, 7.5 * width));
  const arrow = (tip, base) => `M${at(tip)}L${at(base, 0.42 * head)}L${at(base, -0.42 * head)}Z`;
  const underHead = head * 0.9;
  return {
    shaft: `M${at(headAtStart ? start + underHead : start)}L${at(headAtEnd ? end - underHead : end)}`,
    heads: (headAtEnd ? arrow(end, end - head) : "") + (headAtStart ? arrow(start, start + head) : ""),
  };
}

function loopShapes(spot) {
  const { x, y, r } = loopOf(spot);
  const half = (dx) => `a${tenths(r)} ${tenths(r)} 0 1 0 ${tenths(dx)} 0`;
  return { shaft: `M${pointText(x - r, y)}${half(2 * r)}${half(-2 * r)}`, heads: "" };
}

function lineElement({ shaft, heads }, width, { color, dashes }, attributes) {
  return svg("g", { color, ...attributes },
    svg("path", {
      d: shaft, fill: "none", stroke: "currentColor", "stroke-width": tenths(width), "stroke-dasharray": dashes?.join(" "),
    }),
    heads ? svg("path", { d: heads, fill: "currentColor" }) : null);
}

// The lines to draw `under` the circles and `over` them. A line never fades, since a faded one would
// look like chance. Those selected lie between two rails.
function edgeElements(spots, frame, thinning) {
  const { node, source, target } = state.matches ? {} : (state.selection ?? {});
  const shapesOf = ({ source: from, target: to }, width, heads) =>
    (from === to ? loopShapes(spots[from]) : lineShapes(spots[from], spots[to], width, heads));
  // Lines well outside the frame are left out until the next drawing.
  const isAway = (link, axis, size) =>
    [-1, 1].some((side) => [link.source, link.target].every((end) => side * (spots[end][axis] - size / 2) > size));
  const chosen = source === undefined ? linksAt(node) : [{ source, target }];
  const band = (width, color, kind) => (link) => lineElement(shapesOf(link, width), width, { color }, { class: kind });
  function line(link) {
    const width = lineWidth(link.width, link.pen.is_bold ? 1 : thinning);
    const heads = { headAtEnd: hasHeads(link), headAtStart: hasHeads(link) && link.both };
    return lineElement(shapesOf(link, width, heads), width, link.pen, {
      class: `edge ${link.pen.look}`, "data-source": link.source, "data-target": link.target, "data-both": link.both ? "" : null,
    });
  }
  const links = state.links.filter((link) => !isAway(link, "x", frame.width) && !isAway(link, "y", frame.height));
  const bold = links.filter(({ pen }) => pen.is_bold);
  return {
    under: [chosen.map(band(11, "#ffe45c", "rails")), chosen.map(band(7, "#fff")), links.filter(({ pen }) => !pen.is_bold).map(line)],
    over: [bold.map(band(6.5, "#fff")), bold.map(line)],
  };
}

const ringLooks = (color, r) => ({ fill: "#fff", stroke: color, "stroke-width": tenths(clamp(r / 2, 2, 4)) });

function nodeLooks({ index, color }, r, isChosen) {
  if (unstable.has(index)) return ringLooks(isChosen ? "#000" : color, r);
  const looks = isUnused(index) ? { fill: "#fff", stroke: color } : { fill: color, stroke: "#fff" };
  return isChosen ? { ...looks, stroke: "#000", "stroke-width": 2 } : looks;
}

// `focus` is the set of nodes to bring out, or null.
function drawScene(camera, frame, focus) {
  const spots = spotsOf(camera);
  const isFaded = (node) => focus && !focus.has(node.index);
  const circles = nodes.map((node) => {
    const { x, y, r } = spots[node.index];
    const chosen = focus && state.selection?.node === node.index;
    const place = { cx: tenths(x), cy: tenths(y), ...(isFaded(node) && FADED) };
    const kind = `node${isFaded(node) ? " faded" : ""}${chosen ? " chosen" : ""}`;
    return [
      data.focal.includes(node.index) && svg("circle", { class: "focal", ...place, r: tenths(r + 3.5), ...FOCAL }),
      svg("circle", { class: kind, "data-node": node.index, ...place, r: tenths(r), ...nodeLooks(node, r, chosen) }),
    ];
  });
  const { labels, visible } = placeLabels(spots, frame, focus);
  const lettering = svg("g", { "font-family": FONT, "font-size": frame.fontSize },
    labels.map((label) => labelElement(label, frame.fontSize, isFaded(label.node) ? "#92989f" : INK)));
  const thinning = clamp(Math.sqrt(camera.scale * 5), 0.4, 1) * (state.links.length > 5 * nodes.length ? 0.7 : 1);
  const { under, over } = edgeElements(spots, frame, thinning);
  const element = svg("g", {}, under, circles, over, lettering);
  return { element, spots, labels, visible, thinning, camera: { ...camera } };
}
