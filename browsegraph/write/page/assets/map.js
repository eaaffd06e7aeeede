// The map on screen: its camera, and what lies under a point.

const mapView = { camera: null, scene: null, isFitted: true, pending: 0, cost: 0 };

function mapFrame() {
  const { width, height } = byId("stage").getBoundingClientRect();
  return { width, height, fontSize: width < 500 ? 11 : 13 };
}

function drawMap() {
  clearTimeout(mapView.pending);
  const began = performance.now();
  const frame = mapFrame();
  if (mapView.isFitted) mapView.camera = fitted(frame.width, frame.height);
  const isRescaled = mapView.scene?.camera.scale !== mapView.camera.scale;
  mapView.scene = drawScene(mapView.camera, frame, focusedNodes());
  fill(byId("map"), mapView.scene.element);
  if (isRescaled) showScale();
  mapView.cost = performance.now() - began;
}

// During a gesture the last drawing is only shifted and stretched, which is quick at any size.
function moveCamera(change) {
  const camera = Object.assign(mapView.camera, change);
  const { element, camera: drawn } = mapView.scene;
  const factor = camera.scale / drawn.scale;
  const [x, y] = [camera.x - factor * drawn.x, camera.y - factor * drawn.y];
  element.setAttribute("transform", `translate(${x} ${y}) scale(${factor})`);
  mapView.isFitted = false;
  clearTimeout(mapView.pending);
  mapView.pending = setTimeout(drawMap, 60 + mapView.cost);
}

const panMap = (dx, dy) => moveCamera({ x: mapView.camera.x + dx, y: mapView.camera.y + dy });

function zoomMap(factor, about) {
  const { camera } = mapView;
  const { width, height } = mapFrame();
  const { x, y } = about ?? { x: width / 2, y: height / 2 };
  const scale = clamp(camera.scale * factor, camera.fitScale / 2, Math.max(3, 8 * camera.fitScale));
  const change = scale / camera.scale;
  moveCamera({ scale, x: x - change * (x - camera.x), y: y - change * (y - camera.y) });
}

function fitMap() {
  mapView.isFitted = true;
  drawMap();
}

// Brings the selection to the middle of a map that was moved, if it is outside the frame.
function reveal() {
  const { node, source = node, target = node } = state.selection ?? {};
  if (state.tab !== "map" || mapView.isFitted || source === undefined) return;
  const { width, height } = mapFrame();
  const spots = spotsOf(mapView.camera);
  const [a, b] = [spots[source], spots[target]];
  if ([a, b].every(({ x, y }) => x > 12 && y > 12 && x < width - 48 && y < height - 12)) return;
  panMap((width - a.x - b.x) / 2, (height - a.y - b.y) / 2);
  drawMap();
}

function nearest(things, distanceOf, reach) {
  let found = null;
  let least = reach;
  for (const thing of things) {
    const distance = distanceOf(thing);
    if (distance < least) {
      found = thing;
      least = distance;
    }
  }
  return found;
}

function distanceToLine({ x, y }, a, b) {
  if (a === b) {
    const loop = loopOf(a);
    return Math.abs(Math.hypot(x - loop.x, y - loop.y) - loop.r);
  }
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const along = clamp(((x - a.x) * dx + (y - a.y) * dy) / (dx * dx + dy * dy), 0, 1);
  return Math.hypot(x - a.x - along * dx, y - a.y - along * dy);
}

// Thin lines and small circles are hard to hit, so anything within `reach` pixels counts.
function thingAt(point, reach) {
  const { spots, labels, element } = mapView.scene;
  if (element.hasAttribute("transform")) return null;
  const toRim = ({ index }) =>
    Math.hypot(point.x - spots[index].x, point.y - spots[index].y) - spots[index].r;
  const toLine = (link) => distanceToLine(point, spots[link.source], spots[link.target]);
  const circle = nearest(nodes, toRim, reach / 2);
  if (circle) return { node: circle };
  const label = labels.find(({ box }) => coversSpot(box, { ...point, r: 1 }));
  const link = nearest(state.links, toLine, label ? 1.5 : reach);
  if (link) return { link };
  return label ? { node: label.node } : null;
}

// The node that an arrow key leads to: near, and not far off the key's direction.
function nodeToward(index, [dx, dy]) {
  const from = nodes[index];
  return nearest(nodes, ({ x, y }) => {
    const along = (x - from.x) * dx + (y - from.y) * dy;
    return along > 0 ? along + 2 * Math.abs((x - from.x) * dy - (y - from.y) * dx) : Infinity;
  }, Infinity);
}
