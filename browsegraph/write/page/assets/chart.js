// A topic's or a pair's values across the groups, as bars that lead to each group's map.

const MOST_CHART_ROWS = 8;

// `barOf` gives a view's {value, low, high, verdict}.
function groupChart(title, text, barOf) {
  const bars = data.views.filter((view) => view.group !== null).map((view) => ({ view, ...barOf(view) }));
  if (bars.length < 2) return null;
  const known = bars.flatMap(({ value, low, high }) => [value, low, high]).filter(isPresent);
  const least = Math.min(0, ...known);
  const most = Math.max(0, ...known);
  function span(kind, look, ...ends) {
    const element = html("span", { class: kind });
    if (look) element.style.background = PENS[look].color;
    const [from, to] = ends.sort((a, b) => a - b).map((end) => (100 * (end - least)) / (most - least || 1));
    element.style.setProperty("--from", `${from}%`);
    element.style.setProperty("--length", `${to - from}%`);
    return element;
  }
  const isWide = bars.length > MOST_CHART_ROWS;
  const valueOf = ({ value }) => (isPresent(value) ? text(value) : "none");
  const items = bars.map((bar, place) => {
    const { view, value, low, high, verdict } = bar;
    const said = `${isolated(view.name)}: ${valueOf(bar)}${verdict ? `. ${verdict.words}` : ""}`;
    function show() {
      go({ view });
      byId("details").querySelectorAll(".chart button")[place].focus({ preventScroll: true });
    }
    return html("li", {},
      html("button", { class: "row", title: said, "aria-label": said, "aria-pressed": `${view === state.view}`, onclick: show },
        html("bdi", { class: "name" }, view.name),
        html("span", { class: "track" },
          isPresent(value) && span("bar", verdict?.look, 0, value),
          isPresent(low) && isPresent(high) && span("whisker", null, low, high)),
        html("span", { class: "value" }, valueOf(bar))));
  });
  const peak = bars.reduce((best, bar) => ((bar.value ?? -Infinity) > (best.value ?? -Infinity) ? bar : best));
  const looks = new Map(bars.filter(({ verdict }) => verdict).map(({ verdict }) => [verdict.words, verdict.look]));
  return [
    html("h3", {}, `${title}, by ${data.splitBy}`),
    html("ul", { class: isWide ? "chart columns" : "chart" }, items),
    isWide && html("p", { class: "note ends" }, [bars[0], bars.at(-1)].map(({ view }) => html("bdi", {}, view.name))),
    html("ul", { class: "note" }, [...looks].map(([words, look]) => legendRow({ symbol: squareSymbol(PENS[look].color), text: words }))),
    note([
      isWide && `Highest: ${valueOf(peak)}, in ${isolated(peak.view.name)}. `,
      bars.some(({ low }) => isPresent(low)) && "Lines are 95% intervals. ",
      "Differences between the bars are not tested.",
    ]),
  ];
}

const nodeChart = (index) =>
  state.view.prevalence && groupChart("Share of the text", percent, (view) => ({ value: view.prevalence[index] }));

function pairChart(source, target) {
  const ranking = isBrowsing ? "lift" : "weight";
  return groupChart(capital(scoreName(ranking)), isBrowsing ? times : figure, (view) => {
    const edge = edgeBetween(source, target, view);
    if (!edge) return {};
    // A distance's intervals are those of its weight, which is on another scale.
    const [low, high] = ["low", "high"].map((end) => (data.distance ? null : edge.get(`${ranking}_${end}`)));
    return { value: edge.get(ranking), low, high, verdict: edge.verdict };
  });
}
