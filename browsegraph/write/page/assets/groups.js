// The groups of a contrast: each topic's share of the text in each. Periods get a line and its
// band, and other groups a dot and its whisker.

const { groups } = data;
const PLOT_HEIGHT = 64;
const DOT_ROW = 15;
const AXIS_HEIGHT = 16;
const [RULE, QUIET] = ["#dcdad4", "#5c636b"];

const plotHeight = () => (groups.times ? PLOT_HEIGHT : DOT_ROW * groups.labels.length);
const chartHeight = () => plotHeight() + AXIS_HEIGHT;
const scaleEnd = ({ end }) => `${Number((100 * end).toPrecision(3))}%`;
const stroke = (points, color, width) =>
  svg("path", { d: `M${points.map(([x, y]) => pointText(x, y)).join("L")}`, fill: "none", stroke: color, "stroke-width": width });
const axisText = (text, x, y, anchor) => svg("text", { x: tenths(x), y: tenths(y), "text-anchor": anchor }, isolated(text));
const groupDot = (x, y, color, period) =>
  svg("circle", { cx: tenths(x), cy: tenths(y), r: 3, stroke: color, fill: groups.tooSmall[period] ? "#fff" : color });

// The runs of neighbouring periods that have an interval.
function bandedRuns({ low }) {
  const runs = [[]];
  for (const period of groups.labels.keys()) {
    if (low[period] !== null && !groups.tooSmall[period]) runs.at(-1).push(period);
    else runs.push([]);
  }
  return runs.filter((run) => run.length);
}

// Each layout gives its `marks`, and for each group the `area` in which a click selects it.
function timeline(chart, width, size) {
  const { times, labels, tooSmall } = groups;
  const [left, right, top, bottom] = [3 * size, width - 4, 4, PLOT_HEIGHT];
  const xs = times.map((time) => left + ((right - left) * (time - times[0])) / (times.at(-1) - times[0]));
  const point = (shares) => (period) => [xs[period], bottom - (bottom - top) * Math.min(1, shares[period] / chart.end)];
  const periods = [...labels.keys()];
  const band = (run) => configured(
    stroke([...run.map(point(chart.low)), ...run.map(point(chart.high)).reverse()], chart.color, run.length > 1 ? 0 : 1),
    { class: "band", fill: chart.color, "fill-opacity": 0.25 }, []);
  const between = (a, b) => (xs[a] + xs[b]) / 2;
  const room = (right - left) / 2 - 2;
  return {
    marks: [
      [top, bottom].map((y) => stroke([[left, y], [right, y]], RULE, 1)),
      xs.map((x) => stroke([[x, bottom], [x, bottom + 2.5]], QUIET, 0.6)),
      axisText(scaleEnd(chart), left - 3, top + 0.6 * size, "end"),
      axisText("0", left - 3, bottom, "end"),
      axisText(cutTo(labels[0], room, size), left, bottom + size + 2, "start"),
      axisText(cutTo(labels.at(-1), room, size), right, bottom + size + 2, "end"),
      bandedRuns(chart).map(band),
      stroke(periods.filter((period) => !tooSmall[period]).map(point(chart.share)), chart.color, 1.8),
      periods.filter((period) => tooSmall[period]).map((period) => groupDot(...point(chart.share)(period), chart.color, period)),
    ],
    areas: periods.map((period) => {
      const x = period ? between(period - 1, period) : left - 4;
      const end = period < periods.length - 1 ? between(period, period + 1) : width;
      return { x: tenths(x), y: 0, width: tenths(end - x), height: bottom };
    }),
  };
}

function dotsAndWhiskers(chart, width, size) {
  const { titles } = groups;
  const left = Math.min(0.45 * width, 6 + Math.max(...titles.map((title) => textWidth(title, size))));
  const right = width - 4;
  const xOf = (share) => left + (right - left) * Math.min(1, share / chart.end);
  const yOf = (period) => DOT_ROW * (period + 0.5);
  function row(title, period) {
    const y = yOf(period);
    return [
      axisText(cutTo(title, left - 6, size), left - 5, y + 0.35 * size, "end"),
      stroke([[left, y], [right, y]], RULE, 1),
      chart.low[period] !== null && stroke([[xOf(chart.low[period]), y], [xOf(chart.high[period]), y]], chart.color, 1.8),
      groupDot(xOf(chart.share[period]), y, chart.color, period),
    ];
  }
  return {
    marks: [
      titles.map(row),
      chart.sources.map(([period, share]) => stroke([[xOf(share), yOf(period) - 6], [xOf(share), yOf(period) + 6]], INK, 0.8)),
      axisText("0", left, plotHeight() + size, "start"),
      axisText(scaleEnd(chart), right, plotHeight() + size, "end"),
    ],
    areas: titles.map((_, period) => ({ x: 0, y: DOT_ROW * period, width, height: DOT_ROW })),
  };
}

const chartLayout = (index, width, size) => (groups.times ? timeline : dotsAndWhiskers)(groups.charts[index], width, size);
const chartMarks = (index, width, size) =>
  svg("g", { "font-family": FONT, "font-size": size, fill: QUIET }, chartLayout(index, width, size).marks);

function shareInGroup(index, period) {
  const { share, low, high } = groups.charts[index];
  const interval = low[period] === null ? "" : ` (${percent(low[period])} to ${percent(high[period])})`;
  return percent(share[period]) + interval;
}

function clickableChart(index, width, choose) {
  const SIZE = 11;
  const isChosen = (period) => state.selection?.node === index && state.selection.period === period;
  function area(box, period) {
    function onclick(event) {
      event.stopPropagation(); // or the panel around it would select the topic alone
      choose({ node: index, period });
    }
    return svg("rect", { ...box, class: isChosen(period) ? "period chosen" : "period", "data-period": period, onclick },
      svg("title", {}, `${groups.titles[period]}: ${shareInGroup(index, period)}`));
  }
  return svg("svg", { viewBox: `0 0 ${width} ${chartHeight()}`, role: "img", "aria-label": groups.charts[index].sentence },
    chartMarks(index, width, SIZE), chartLayout(index, width, SIZE).areas.map(area));
}

function drawGroups() {
  byId("groups").classList.toggle("named", !groups.times); // the groups' names need more room
  fill(byId("groups"), groups.order.map((index) =>
    html("li", { "data-node": index, class: groups.charts[index].varies ? "varies" : "even", onclick: () => select({ node: index }) },
      html("button", { dir: "auto", title: fullName(nodes[index]) }, fullName(nodes[index])),
      clickableChart(index, groups.times ? 200 : 280, select))));
  markGroups();
}

// Brings out the selected topic and period, or the selected cluster.
function markGroups() {
  const { node, period, color } = state.selection ?? {};
  for (const panel of byId("groups").children) {
    const index = Number(panel.dataset.node);
    panel.classList.toggle("chosen", index === node || nodes[index].color === color);
    for (const area of panel.querySelectorAll(".period")) {
      area.classList.toggle("chosen", index === node && Number(area.dataset.period) === period);
    }
    if (index === node) panel.scrollIntoView({ block: "nearest" });
  }
}

// For a topic's details: its chart, the documents of the chosen period, and the figures.
function groupsListing(index, period) {
  const { sentence, eachSource } = groups.charts[index];
  const row = (title, place) => html("li", {},
    html("button", { class: "row", "aria-pressed": `${place === period}`, onclick: () => follow({ node: index, period: place }) },
      rowParts(`${isolated(title)}${groups.tooSmall[place] ? ", too small to test" : ""}`, shareInGroup(index, place))));
  return [
    html("h3", {}, `Share of the text, by ${groups.by}`),
    !data.sides.length && html("p", { class: "trend" }, sentence),
    html("div", { class: "groups-chart" }, clickableChart(index, 340, follow)),
    eachSource.map(note),
    html("details", {}, html("summary", {}, "The figures, with 95% intervals"), html("ul", { class: "periods" }, groups.titles.map(row))),
    period !== undefined && periodEvidence(index, period),
  ];
}
