// Placing labels, most important first. One that finds no room waits for a closer zoom.

const LABEL_WIDTHS = [7.5, 4.5, 12]; // in ems: the first is preferred
const MARGIN = 6; // a font may paint a little wider than it measures
const LINE_HEIGHT = 1.15; // in ems
const CLEARLY_NEARER = 7; // by this many pixels
const CROWD = 150; // circles in view
const SIDES = [[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [-1, 1], [1, -1], [-1, -1]];

// The ways to break a label into a few lines, each with its width in ems. An essay is cut.
function labelShapes({ label }) {
  const text = label.length > 200 ? `${label.slice(0, 140)}…${label.slice(-60)}` : label;
  const breaks = LABEL_WIDTHS.map((ems) => wrapped(text, ems, 1));
  const fitting = breaks.filter((lines) => lines.length <= 3);
  const distinct = new Map(
    (fitting.length ? fitting : breaks.slice(-1)).map((lines) => [lines.join("\n"), lines]));
  return [...distinct.values()].map((all) => {
    const lines = all.length <= 4 ? all : [...all.slice(0, 3), cutTo(all.slice(3).join(" "), 144, 12)];
    return { lines, width: Math.max(0, ...lines.map((line) => textWidth(line, 1))) };
  });
}

// Finds the things near a box without looking at all of them.
function spatialGrid(frame) {
  const cells = new Map();
  const step = (value, limit) => Math.floor(clamp(value, 0, limit) / 48);
  function keysOf({ left, right, top, bottom }) {
    const keys = [];
    for (let x = step(left, frame.width); x <= step(right, frame.width); x++) {
      for (let y = step(top, frame.height); y <= step(bottom, frame.height); y++) {
        keys.push(x * 4096 + y);
      }
    }
    return keys;
  }
  return {
    add(box, thing) {
      for (const key of keysOf(box)) listIn(cells, key).push(thing);
    },
    some: (box, test) => keysOf(box).some((key) => cells.get(key)?.some(test)),
  };
}

const boxesMeet = (a, b) =>
  a.left < b.right + 4 && b.left < a.right + 4 && a.top < b.bottom + 2 && b.top < a.bottom + 2;

// The distance from a box to the rim of a circle, which is negative if they overlap.
const gapTo = (box, { x, y, r }) =>
  Math.hypot(x - clamp(x, box.left, box.right), y - clamp(y, box.top, box.bottom)) - r;
const coversSpot = (box, spot) => gapTo(box, spot) < 0;
const padded = ({ left, right, top, bottom }, by) => ({ left: left - by, right: right + by, top: top - by, bottom: bottom + by });

function lineCrosses(box, a, b) {
  if (Math.max(a.x, b.x) < box.left || Math.min(a.x, b.x) > box.right) return false;
  if (Math.max(a.y, b.y) < box.top || Math.min(a.y, b.y) > box.bottom) return false;
  const side = (x, y) => Math.sign((b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x));
  const { left, right, top, bottom } = box;
  return Math.abs(side(left, top) + side(right, top) + side(left, bottom) + side(right, bottom)) < 4;
}

function boxBeside(spot, [dx, dy], shape, frame) {
  const width = shape.width * frame.fontSize;
  const height = LINE_HEIGHT * shape.lines.length * frame.fontSize;
  const reach = (spot.r + 3) * (dx && dy ? 0.75 : 1);
  const wanted = spot.x + dx * (reach + width / 2) - width / 2;
  const left = dx ? wanted : clamp(wanted, MARGIN, frame.width - width - MARGIN);
  const top = spot.y + dy * (reach + height / 2) - height / 2;
  return { left, top, right: left + width, bottom: top + height, dx, lines: shape.lines };
}

function placeLabels(spots, frame, focus) {
  const inside = (box, margin = MARGIN - 0.01) =>
    box.left >= margin && box.top >= 0 && box.right <= frame.width - margin && box.bottom <= frame.height;
  const visible = nodes.filter(({ index }) => {
    const { x, y } = spots[index];
    return inside({ left: x, right: x, top: y, bottom: y }, 0);
  });
  const circles = spatialGrid(frame);
  for (const { index } of visible) {
    const { x, y, r } = spots[index];
    circles.add({ left: x - r, right: x + r, top: y - r, bottom: y + r }, index);
  }
  const lines = state.links.length <= 600 ? state.links : [];
  const crossings = (box) =>
    lines.filter((link) => lineCrosses(box, spots[link.source], spots[link.target])).length;
  const isInFocus = ({ index }) => Boolean(focus?.has(index));
  const isSelected = (node) => isInFocus(node) && node.index === state.selection?.node;
  function importance(node) {
    if (isSelected(node)) return 2;
    return isInFocus(node) ? 1 : 0;
  }

  const placed = [];
  const buttons = { left: frame.width - 50, right: frame.width, top: frame.height - 108, bottom: frame.height };
  const taken = spatialGrid(frame);
  taken.add(buttons, buttons);
  for (const node of visible.sort((a, b) => importance(b) - importance(a) || bySize(a, b))) {
    node.shapes ??= labelShapes(node);
    const shapes = visible.length > CROWD ? node.shapes.slice(0, 1) : node.shapes;
    // A label must be clearly nearest to its own circle, though faded circles do not count. In a
    // crowd of dots the first few labels ignore those too, or none would show.
    const blocks = (index) => !isInFocus(node) || focus.has(index);
    const boxes = shapes
      .flatMap((shape) => SIDES.map((side) => boxBeside(spots[node.index], side, shape, frame)))
      .filter((box) => inside(box) && !taken.some(box, (other) => boxesMeet(box, other)));
    const clearOfCircles = (leastRadius, leeway) => boxes.filter((box) => {
      const reach = Math.max(0, gapTo(box, spots[node.index])) + leeway;
      const isRival = (i) => i !== node.index && blocks(i) && spots[i].r >= leastRadius && gapTo(box, spots[i]) < reach;
      return !circles.some(padded(box, reach), isRival);
    });
    let free = clearOfCircles(0, CLEARLY_NEARER);
    if (!free.length) free = clearOfCircles(0, 1);
    if (!free.length && placed.length < 12 && visible.length > CROWD) free = clearOfCircles(6, 1);
    if (!free.length && isSelected(node)) free = boxes;
    if (!free.length) continue;
    const costs = free.map((box, place) => crossings(box) + 0.08 * place);
    const box = free[costs.indexOf(Math.min(...costs))];
    taken.add(box, box);
    placed.push({ node, box });
  }
  return { labels: placed, visible: visible.length };
}

// A label that stands to one side of its circle is aligned towards it.
function anchorOf({ dx, left, right }) {
  if (dx < 0) return { anchor: "end", x: tenths(right) };
  if (dx > 0) return { anchor: "start", x: tenths(left) };
  return { anchor: "middle", x: tenths((left + right) / 2) };
}

// Each line lies on a pale patch. A halo would need paint-order, which many editors ignore.
function labelElement({ node, box }, size, color) {
  const { anchor, x } = anchorOf(box);
  const patches = box.lines.map((line, row) => {
    const width = tenths(textWidth(line, size));
    return `M${pointText(x - (width * (1 - box.dx)) / 2, box.top + size * (0.12 + LINE_HEIGHT * row))}h${width}v${size}h-${width}z`;
  });
  return [
    svg("path", { d: patches.join(""), fill: "#fff", "fill-opacity": 0.8 }),
    svg("text", { class: "label", "data-node": node.index, "text-anchor": anchor, fill: color },
      box.lines.map((line, row) => svg("tspan", { x, y: tenths(box.top + size * (0.9 + LINE_HEIGHT * row)) }, isolated(line)))),
  ];
}
