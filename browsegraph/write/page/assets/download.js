// What the reader sees, as an SVG file with its own caption and legend. It is 170 mm wide and holds
// at most WIDEST pixels of the screen, so that no text prints under 6 points.

const NARROWEST = 700;
const WIDEST = 960;

// The screen without its empty margins. One that is too wide is drawn smaller, but for its text.
function mapPicture() {
  drawMap();
  const { camera } = mapView;
  let { scene } = mapView;
  let frame = mapFrame();
  const edges = [...scene.spots.flatMap(({ x, r }) => [x - r, x + r]), ...scene.labels.flatMap(({ box }) => [box.left, box.right])];
  let left = clamp(edges.reduce((a, b) => Math.min(a, b)) - 12, 0, frame.width);
  frame.width = clamp(edges.reduce((a, b) => Math.max(a, b)) + 12, left + 1, frame.width) - left;
  const factor = WIDEST / frame.width;
  if (factor < 1) {
    frame = { ...frame, width: WIDEST, height: factor * frame.height };
    const smaller = {
      ...camera, scale: factor * camera.scale, fitScale: factor * camera.fitScale, x: factor * (camera.x - left), y: factor * camera.y,
    };
    scene = drawScene(smaller, frame, focusedNodes());
    left = 0;
  }
  const { labels, visible } = scene;
  const remarks = [
    visible < nodes.length && `This is part of the map: ${visible} of its ${counted(nodes.length, noun)}.`,
    focusedNodes() && `Brought out: ${focusName()}.`,
    labels.length < visible && `Labels: ${labels.length} of ${visible}, those that fit.`,
  ];
  return { ...frame, left, top: 0, scene, remarks };
}

function focusName() {
  const { node, source, target, color } = state.selection ?? {};
  if (state.matches) return `the ${noun}s that match “${isolated(byId("search").value)}”`;
  if (color) return colorTitle(color);
  if (node === undefined) return `${labelOf(source)} and ${labelOf(target)}, outlined in yellow`;
  return `${labelOf(node)} and what it is linked to, outlined in yellow`;
}

// The cells shrink as far as their names allow, and what still does not fit is cut off.
function heatPicture() {
  const { cell, margin, size } = heatView.drawn;
  const heat = byId("heat");
  const [across, down] = [heat.clientWidth, heat.clientHeight].map((room) => Math.min(room, size) - margin);
  const letters = cell < SMALLEST_NAMED_CELL ? 0 : Math.min(12, cell);
  const widest = (WIDEST * (letters || 12)) / 12;
  const factor = clamp((widest - margin) / across, letters / cell, 1);
  const scene = drawHeatScene(factor * cell, margin);
  const left = factor * heat.scrollLeft;
  const top = factor * heat.scrollTop;
  placeCursor(scene);
  pinHeatAxes(scene, left, top);
  const width = Math.min(widest, margin + factor * across);
  const height = margin + factor * down;
  return { width, height, left, top, scene, remarks: [Math.min(width, height) < scene.size - 5 && "This is part of the heat map."] };
}

// All the charts. Those with the names of groups need more room.
function groupsPicture() {
  const COLUMNS = data.groups.times ? 5 : 3;
  const width = WIDEST - 32;
  const step = width / COLUMNS;
  const chartWidth = step - 14;
  const rowHeight = chartHeight() + 30;
  const panels = data.groups.order.map((index, place) => {
    const [x, y] = [(place % COLUMNS) * step, Math.floor(place / COLUMNS) * rowHeight];
    return svg("g", { transform: `translate(${tenths(x)} ${y})` },
      svg("text", { y: 13, "font-size": 12 }, isolated(cutTo(fullName(nodes[index]), chartWidth, 12))),
      svg("g", { transform: "translate(0 18)" }, chartMarks(index, chartWidth, 12)));
  });
  const height = Math.ceil(panels.length / COLUMNS) * rowHeight;
  return { width, height, left: 0, top: 0, scene: { element: svg("g", {}, panels) } };
}

function pictureText() {
  const picture = { map: mapPicture, heat: heatPicture, groups: groupsPicture }[state.tab]();
  const { left, top, scene, remarks } = picture;
  const width = Math.ceil(Math.max(NARROWEST, picture.width));
  const parts = [];
  let y = 4;
  function write(text, x = 16, room = width - 32, attributes = {}) {
    const isBold = "font-weight" in attributes;
    for (const line of wrapped(text, isBold ? room / 1.1 : room, 13)) {
      y += 17;
      parts.push(svg("text", { x, y, ...attributes }, line));
    }
  }
  const title = (text, x, room) => write(text, x, room, { "font-weight": "bold" });
  title(`${pageTitle()} · ${summaryText()}`);
  title(shownHeadline());
  parts.push(svg("svg", { // it cuts off what is out of view
    x: tenths((width - picture.width) / 2), y: y + 8, width: tenths(picture.width), height: tenths(picture.height),
    viewBox: [left, top, picture.width, picture.height].map(tenths).join(" "),
  }, scene.element.cloneNode(true)));
  // Each section goes under the shorter of two columns.
  const legendTop = y + picture.height + 10;
  const bottoms = [legendTop, legendTop];
  const columnWidth = width / 2 - 16;
  for (const section of legendSections(scene)) {
    const side = bottoms.indexOf(Math.min(...bottoms));
    const x = 16 + side * columnWidth;
    const indent = Math.max(SYMBOL_WIDTH, ...section.entries.map(({ size = 0 }) => size));
    y = bottoms[side];
    title(section.title, x, columnWidth - 16);
    for (const { symbol, text, size = 0 } of section.entries) {
      y += 1;
      parts.push(svg("g", { transform: `translate(${x + (indent - SYMBOL_WIDTH) / 2} ${y + 5})` }, symbol));
      const around = Math.max(0, size - 14) / 2;
      y += around;
      write(text, x + indent + 8, columnWidth - indent - 24);
      y += around;
    }
    bottoms[side] = y + 8;
  }
  y = Math.max(...bottoms);
  const notes = state.tab === "groups" ? data.groups.notes : [captionText(), ...remarks, ...state.view.method];
  write([...notes, ...data.selection, ...state.view.warnings].filter(Boolean).join(" "));
  const height = Math.ceil(y + 14);
  const root = svg("svg", { width: "170mm", height: `${tenths((170 * height) / width)}mm`, viewBox: `0 0 ${width} ${height}` },
    svg("title", {}, pageTitle()),
    svg("desc", {}, data.provenance),
    svg("rect", { width, height, fill: "#fff" }),
    svg("g", { "font-family": FONT, "font-size": 13, fill: INK }, parts));
  // XML has no way to write most control characters, and one in a label would spoil the file.
  const notXml = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
  const text = new XMLSerializer().serializeToString(root).replace(notXml, "\ufffd");
  return `<?xml version="1.0" encoding="UTF-8"?>\n${text}\n`;
}

function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const FILE_NAMES = { map: "map.svg", heat: "heat-map.svg", groups: "groups.svg" };
const download = () => save(FILE_NAMES[state.tab], "image/svg+xml", pictureText());
