// Mouse, touch and keys on the map.

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]],
]);

// How far each unit of a wheel's turn zooms.
function wheelRate({ deltaMode, ctrlKey }) {
  if (deltaMode !== WheelEvent.DOM_DELTA_PIXEL) return 0.06;
  return ctrlKey ? 0.01 : 0.002; // a pinch on a trackpad arrives as small steps with Ctrl held
}

function listenToMap() {
  const map = byId("map");
  const pointers = new Map();
  let press = null;
  let frameRequest = 0;

  function pointOf(event) {
    const box = map.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  function hover(event) {
    const thing = thingAt(pointOf(event), 6);
    map.classList.toggle("pointing", Boolean(thing));
    showTip(thing && (thing.link ? edgeTip(thing.link, state.ranking) : labelOf(thing.node.index)), event);
  }

  function pinch(before, after, still) {
    const gap = (point) => Math.hypot(point.x - still.x, point.y - still.y) || 1;
    panMap((after.x - before.x) / 2, (after.y - before.y) / 2);
    zoomMap(gap(after) / gap(before), { x: (after.x + still.x) / 2, y: (after.y + still.y) / 2 });
  }

  function dragNode(node, dx, dy) {
    node.x += dx / mapView.camera.scale;
    node.y += dy / mapView.camera.scale / mapView.camera.stretch;
    mapView.isFitted = false;
    byId("reset").disabled = false;
    cancelAnimationFrame(frameRequest);
    frameRequest = requestAnimationFrame(drawMap);
  }

  map.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    if (mapView.scene.element.hasAttribute("transform")) drawMap();
    const point = pointOf(event);
    map.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, point);
    const reach = event.pointerType === "touch" ? 14 : 6;
    press = pointers.size > 1 ? { moved: true } : { thing: thingAt(point, reach), slack: reach / 2 };
    showTip(null);
  });

  map.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return hover(event);
    const after = pointOf(event);
    const [dx, dy] = [after.x - before.x, after.y - before.y];
    if (!press.moved && Math.hypot(dx, dy) <= press.slack) return;
    press.moved = true;
    pointers.set(event.pointerId, after);
    const other = [...pointers.values()].find((point) => point !== after);
    if (other) pinch(before, after, other);
    else if (press.thing?.node) dragNode(press.thing.node, dx, dy);
    else panMap(dx, dy);
  });

  map.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId) || press.moved) return;
    const { node, link } = press.thing ?? {};
    if (node) select({ node: node.index });
    else if (link) select({ source: link.source, target: link.target });
    else select(null);
  });
  map.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  map.addEventListener("pointerleave", () => showTip(null));
  // A tap may have opened the details under the finger, and its click must not land there.
  map.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());

  map.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoomMap(Math.exp(clamp(-event.deltaY * wheelRate(event), -0.6, 0.6)), pointOf(event));
    showTip(null);
  }, { passive: false });

  map.addEventListener("keydown", (event) => {
    const direction = ARROWS.get(event.key);
    if (!direction || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [dx, dy] = direction;
    if (event.shiftKey) return panMap(-60 * dx, -60 * dy);
    const from = state.selection?.node ?? state.selection?.source;
    const next = from === undefined ? [...nodes].sort(bySize)[0] : nodeToward(from, direction);
    if (next) select({ node: next.index }, "arrows");
  });
}
