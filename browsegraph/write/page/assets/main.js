// The controls, and keeping every part of the page in step with the state.

const isMoved = () => nodes.some(({ x, y, index }) => x !== data.x[index] || y !== data.y[index]);

function showControls() {
  const isMap = state.tab === "map";
  const isAuthorsRule = isMap && showsAuthorsRule();
  for (const tab of TABS) byId(`show-${tab}`).setAttribute("aria-pressed", tab === state.tab);
  byId("map").toggleAttribute("hidden", !isMap);
  byId("heat").hidden = state.tab !== "heat";
  byId("groups").hidden = state.tab !== "groups";
  byId("zoom").hidden = state.tab === "groups";
  byId("top-control").hidden = !isMap;
  byId("reset").hidden = !isMap;
  byId("top-control").classList.toggle("idle", isAuthorsRule);
  byId("group").value = data.views.indexOf(state.view);
  byId("top").value = state.top;
  byId("top-value").textContent = isAuthorsRule ? "–" : state.top;
  byId("ranking-control").hidden = RANKINGS.length < 2 || state.tab === "groups";
  byId("ranking-name").textContent = isMap ? "Rank by" : "Shade by";
  fill(byId("ranking"),
    isAuthorsRule && html("option", { value: "", disabled: "" }, "the author’s rule"),
    RANKINGS.map((value) => html("option", { value }, data.rankings[value])));
  const ranking = isMap ? state.ranking : state.heatBy;
  byId("ranking").value = isAuthorsRule ? "" : ranking;
  byId("reset").disabled = state.opening && !isMoved();
}

function showCaption() {
  const isBare = state.tab === "heat" && heatView.drawn?.cell < SMALLEST_NAMED_CELL;
  byId("caption").textContent = captionText() + (isBare ? " Zoom in for names." : "");
  byId("flags").textContent = state.tab === "map" ? shownRule().flags : "";
}

function drawStage() {
  ({ map: drawMap, heat: drawHeat, groups: drawGroups })[state.tab]();
  showCaption();
}

// Draws all but the details, where a name may be being typed.
function redraw() {
  const { view, missing } = state;
  document.title = pageTitle();
  byId("title").textContent = pageTitle();
  byId("summary").textContent = summaryText();
  byId("headline").textContent = shownHeadline();
  fill(byId("intro"), introText(), " ", html("span", {}, invitation()));
  // Its room is kept, or the map would jump between groups.
  byId("headline").hidden = !shownHeadline() && !data.views.some(({ choices }) => choices[OPENING].said[0].headline);
  fill(byId("missing"), missing.length > 0 &&
    warning(`This page has nothing for ${missing.join(", ")} in the address, so it may not show what was cited.`));
  fill(byId("warnings"), data.selection.map((text) => html("p", {}, text)), view.warnings.map(warning));
  fill(byId("caveats"), html("h3", {}, "How it was tested"), html("p", {}, view.method.join(" ")));
  document.body.classList.toggle("selecting", Boolean(state.selection));
  showTip(null);
  showControls();
  showNames();
  drawStage();
  showLegend();
}

function change(changes) {
  Object.assign(state, changes);
  state.edges = shownEdges();
  state.links = linksOf(state.edges);
  redraw();
  showDetails();
}

// Makes a change that the browser's Back button undoes.
function go(changes, cause) {
  change({ missing: [], ...changes });
  remember(cause);
}

function select(selection, cause) {
  state.selection = selection;
  clearSearch();
  remember(cause);
  document.body.classList.toggle("selecting", Boolean(selection));
  ({ map: drawMap, heat: markHeatCell, groups: markGroups })[state.tab]();
  reveal();
  showDetails();
  if (!selection) return;
  const panel = byId("details");
  panel.parentElement.scrollTop = 0;
  byId("announcer").textContent = panel.querySelector("h2").textContent;
}

// Selecting from a list removes that list, so the keyboard's focus needs a new home.
function follow(selection) {
  select(selection);
  byId("details").focus({ preventScroll: true });
}

function dismiss() {
  const hadFocus = byId("details").parentElement.contains(document.activeElement);
  select(null);
  if (hadFocus) byId(state.tab).focus({ preventScroll: true });
}

function reset() {
  for (const node of nodes) Object.assign(node, { x: data.x[node.index], y: data.y[node.index] });
  mapView.isFitted = true;
  go({ opening: true, top: data.start.top, ranking: data.start.ranking });
  byId("map").focus({ preventScroll: true });
}

// A factor of 0 fits everything.
function zoom(factor) {
  if (state.tab === "groups") return;
  if (state.tab === "heat") return zoomHeat(factor);
  if (!factor) return fitMap();
  zoomMap(factor);
  drawMap();
}

function listenToControls() {
  const on = (id, type, action) => byId(id).addEventListener(type, ({ target }) => action(target.value));
  for (const tab of TABS) on(`show-${tab}`, "click", () => go({ tab }));
  on("group", "change", (place) => go({ view: data.views[place] }));
  on("top", "input", (top) => go({ top: Number(top), opening: false }, "slider"));
  on("ranking", "change", (ranking) =>
    go(state.tab === "map" ? { ranking, opening: false } : { heatBy: ranking }));
  on("close", "click", dismiss);
  on("reset", "click", reset);
  on("download", "click", download);
  on("zoom-in", "click", () => zoom(1.5));
  on("zoom-out", "click", () => zoom(1 / 1.5));
  on("zoom-fit", "click", () => zoom(0));
}

function listenToKeys() {
  const zooms = new Map([["+", 1.5], ["=", 1.5], ["-", 1 / 1.5], ["0", 0]]);
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTyping = target.matches("#search, #new-name") || (target.matches("select") && key !== "Escape");
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping) return;
    if (key === "/") byId("search").focus();
    else if (key === "Escape") dismiss();
    else if (zooms.has(key)) zoom(zooms.get(key));
    else if (key === "Enter" && target.id === state.tab) byId("details").focus();
    else return;
    event.preventDefault();
  });
}

function start() {
  byId("top").max = data.most;
  byId("top-name").textContent = `Links per ${noun}`;
  if (data.groups) byId("show-groups").textContent = data.groups.times ? "Trends" : "Groups";
  else byId("show-groups").remove();
  if (data.views.length > 1) {
    byId("group-control").hidden = false;
    byId("group-name").textContent = capital(data.splitBy);
    fill(byId("group"), data.views.map(({ name }, value) => html("option", { value }, name)));
  }
  fill(byId("guide"), html("h3", {}, "How to read this"), guideParagraphs().map((text) => html("p", {}, text)));
  byId("credit").textContent =
    `Made with browsegraph.${isBrowsing ? " Browsing similarity is Scott Enderle’s measure." : ""}`;
  fill(byId("provenance"), data.commands.map(([shell, line]) => html("p", {}, shell && `In ${shell}: `, html("code", {}, line))));
  noteSavedNames();
  restoreNames();
  listenToControls();
  listenToKeys();
  listenToMap();
  listenToHeat();
  listenToSearch();
  followAddress();
  addEventListener("popstate", followAddress);
  addEventListener("storage", () => { // another tab has renamed a topic
    restoreNames();
    redraw();
  });
  addEventListener("pageshow", showControls); // over whatever the browser has put back in them
  let size = mapFrame();
  new ResizeObserver(() => {
    const before = size;
    size = mapFrame();
    if (size.width === before.width && size.height === before.height) return;
    drawStage();
    reveal();
  }).observe(byId("stage"));
}

start();
