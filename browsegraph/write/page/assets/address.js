// The view in the address, so that it can be cited and Back returns to it. Nodes go by their ids.

let lastCause = null;

function addressOf({ view, tab, opening, top, ranking, heatBy, selection }) {
  const { node, period, source, target, color } = selection ?? {};
  const parts = {
    group: view === data.views[0] ? null : view.group,
    view: tab !== OPENING_TAB && tab,
    shade: tab === "heat" && heatBy !== RANKINGS[0] && heatBy,
    top: !opening && top,
    rank: !opening && ranking,
    [noun]: nodes[node]?.id,
    in: data.groups?.labels[period],
    from: nodes[source]?.id,
    to: nodes[target]?.id,
    community: colorKey(color)?.id,
  };
  return new URLSearchParams(Object.entries(parts).filter(([, value]) => isPresent(value))).toString();
}

function selectionOf({ node, period, source, target, color }) {
  if (node !== undefined) return { node, period };
  if (source !== undefined && target !== undefined) return { source, target };
  return color ? { color } : null;
}

// Each part that is understood is taken out of the address, and the rest are `missing`.
function stateOf(address) {
  const parts = new URLSearchParams(address);
  function take(name, things, idOf = (thing) => thing) {
    const found = parts.has(name) ? things.find((thing) => idOf(thing) === parts.get(name)) : undefined;
    if (found !== undefined) parts.delete(name);
    return found;
  }
  const nodeAt = (name) => take(name, nodes, ({ id }) => id)?.index;
  const [node, source, target] = [noun, "from", "to"].map(nodeAt);
  const periods = node === undefined ? [] : [...(data.groups?.labels.keys() ?? [])];
  const period = take("in", periods, (place) => data.groups.labels[place]);
  const color = take("community", data.colorKeys, ({ id }) => id)?.color;
  const tops = data.rules[RANKINGS[0]].map((_, place) => place + 1);
  const top = take("top", tops, String);
  const ranking = take("rank", RANKINGS);
  return {
    view: take("group", data.views, ({ group }) => group) ?? data.views[0],
    tab: take("view", TABS) ?? OPENING_TAB,
    opening: !top && !ranking,
    top: top ?? data.start.top,
    ranking: ranking ?? data.start.ranking,
    heatBy: take("shade", RANKINGS) ?? RANKINGS[0],
    selection: selectionOf({ node, period, source, target, color }),
    missing: [...parts].map(([name, value]) => `${name}=${isolated(value)}`),
  };
}

// A run of changes with one cause, such as a drag of the slider, is one step for Back.
function remember(cause = null) {
  const address = addressOf(state);
  if (location.protocol === "about:" || address === location.hash.slice(1)) return;
  const method = cause && cause === lastCause ? "replaceState" : "pushState";
  lastCause = cause;
  try {
    history[method](null, "", location.href.split("#")[0] + (address && `#${address}`));
  } catch {
    // A sandboxed frame has no history to write in.
  }
}

function followAddress() {
  lastCause = null;
  clearSearch();
  change(stateOf(location.hash.slice(1)));
  reveal();
}
