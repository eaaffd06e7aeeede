// Numbers and sentences, to suit the measure and the kind of node.

const noun = data.nodeKind === "documents" ? "document" : "topic";
const otherNoun = data.nodeKind === "documents" ? "topic" : "document";
const MEASURE_NAMES = {
  browsing: "browsing similarity",
  cosine: "cosine similarity",
  "cosine-normed": "row-scaled cosine",
  tanimoto: "Tanimoto similarity",
  jaccard: "Jaccard similarity",
  "log-likelihood": "log-likelihood (G²)",
  pearson: "Pearson correlation",
  spearman: "Spearman correlation",
  angle: "angle",
};
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const measureName =
  MEASURE_NAMES[data.measure] ?? (data.distance ? `${capital(data.measure)} distance` : data.measure);

const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

function figure(value) {
  if (value === null) return "undefined";
  if (Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en");
  const text = value && Math.abs(value) < 1e-4 ? value.toExponential(1) : value.toPrecision(3);
  return value ? text.replace("-", "−") : "0";
}
const percent = (value) =>
  value > 0 && value < 1e-5 ? "<0.001%" : value === null ? "undefined" : `${figure(100 * value)}%`;
const times = (value) => (value === null ? "undefined" : `${figure(value)}×`);
const valueText = (value) => (isBrowsing ? percent(value) : figure(value));
const scoreText = (edge, ranking) =>
  (ranking === "weight" ? valueText : times)(scoreOf(edge, ranking));

// "year:20" is the column `year` in bins of 20.
const groupingName = (grouping) => grouping.replace(/:(\d*\.?\d+)$/, " (in spans of $1)");
const withinName = data.within && groupingName(data.within);

function rankingName(ranking) {
  if (ranking === "lift_within") return `lift within ${withinName}`;
  return ranking === "lift" ? "lift" : isBrowsing ? "weight (probability)" : measureName;
}

const fullName = ({ label }) => (/^\d+$/.test(label) ? `${capital(noun)} ${label}` : label);
const arrowOf = (edge) => (!data.directed ? "–" : edge.both ? "↔" : "→");
const edgeName = (edge) =>
  `${nodes[edge.source].label} ${arrowOf(edge)} ${nodes[edge.target].label}`;
const edgeTip = (edge, ranking) =>
  `${edgeName(edge)}\n${capital(rankingName(ranking))}: ${scoreText(edge, ranking)}`;

function pageTitle() {
  const title = `${capital(noun)} map`;
  const { group } = state.view;
  return group === null ? title : `${title} · ${groupingName(data.splitBy)}: ${group}`;
}

function summaryText() {
  const parts = [counted(nodes.length, noun)];
  if (state.tab === "map") parts.push(counted(shownCodes().length, "edge"));
  if (noun === "topic") parts.unshift(counted(state.view.documents, "document"));
  return [...parts, measureName].join(" · ");
}

const ruleFlags = () =>
  showsOwnRule() ? data.start.flags : `--backbone --top ${state.top} --rank-by ${state.ranking}`;

function mapCaption() {
  if (showsOwnRule()) return "The edges that the map’s author chose.";
  const order = `${data.distance ? "smallest" : "highest"} ${rankingName(state.ranking)}`;
  const edges = state.top === 1 ? "edge" : `${state.top} edges`;
  const floor = isBrowsing ? ", among those with at least half its mean weight" : "";
  return `Each ${noun}’s ${edges} of ${order}${floor}.`;
}

function heatCaption() {
  const which = state.view.prevalence ? "most prevalent" : "best linked";
  return [
    `${capital(rankingName(state.heatBy))} of each pair`,
    data.directed && state.heatBy === "weight" ? ", from row to column" : "",
    data.communities ? ", ordered by community." : ".",
    heatPlace.size < nodes.length
      ? ` Only the ${heatPlace.size} ${which} of the ${counted(nodes.length, noun)} are shown.`
      : "",
  ].join("");
}

function liftSentence(lift) {
  const chance = `if ${noun}s were mixed at random`;
  if (lift === null) return `One of the two does not occur here, so they have no lift.`;
  if (Math.abs(lift - 1) < 0.05) return `These two meet about as often as they would ${chance}.`;
  const verdict = lift > 1 ? "" : ", so they tend to keep apart";
  return `These two meet ${figure(lift)} times as often as they would ${chance}${verdict}.`;
}

function guideParagraphs() {
  const invitation = `Select a ${noun} or an edge to see what lies behind it.`;
  if (!isBrowsing) {
    const sense = data.distance ? "smaller" : "higher";
    return [
      `Edges join ${noun}s that are alike across the ${otherNoun}s: the ${sense} the ` +
        `${measureName}, the more alike. Only the edges carry meaning, not how far apart circles lie.`,
      invitation,
    ];
  }
  return [
    noun === "topic"
      ? "Imagine a reader who finds a word on one topic, then picks another word from the same " +
        "document. An edge’s weight is the chance that this word belongs to the other topic."
      : "Imagine a reader who picks a word from one document, then looks anywhere for a word on " +
        "the same topic. An edge’s weight is the chance of finding it in the other document.",
    `Large ${noun}s draw readers from everywhere. Lift allows for that: at 1, two ${noun}s meet ` +
      "as often as by chance; at 3, three times as often.",
    invitation,
  ];
}
