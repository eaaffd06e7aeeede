// Numbers and sentences, to suit the measure and the kind of node.

const { noun, measure: measureName } = data;
const otherNoun = noun === "document" ? "topic" : "document";
const capital = (text) => text[0].toUpperCase() + text.slice(1);

const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

function figure(value) {
  if (value === null) return "undefined";
  if (!value) return "0";
  if (Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en");
  const text = Math.abs(value) < 1e-4 ? value.toExponential(1) : value.toPrecision(3);
  return text.replace("-", "−");
}

function percent(value) {
  if (value === null) return "undefined";
  return value > 0 && value < 1e-5 ? "<0.001%" : `${figure(100 * value)}%`;
}

const times = (value) => (value === null ? "undefined" : `${figure(value)}×`);
const share = (value) => `${tenths(100 * value)}%`;
const valueText = (value) => (isBrowsing ? percent(value) : figure(value));
const scoreText = (edge, ranking) => (ranking === "weight" ? valueText : times)(edge.get(ranking));
// A distance is shown as it is, though it is ranked and drawn by its weight.
const scoreName = (ranking) => (ranking === "weight" ? measureName : data.rankings[ranking]);

function corpusName() {
  if (data.sides.length) return "both groups";
  return state.view.group === null ? "the corpus" : "the group";
}

function arrowOf(edge) {
  if (!hasHeads(edge)) return "–";
  return edge.both ? "↔" : "→";
}

const numbered = (name, kind) => (/^\d+$/.test(name) ? `${capital(kind)} ${name}` : name);
const fullName = ({ label }) => numbered(label, noun);
const labelOf = (index) => isolated(nodes[index].label);
const edgeName = (edge) => `${labelOf(edge.source)} ${arrowOf(edge)} ${labelOf(edge.target)}`;
const withLabels = (text) => text.replace(/\ue000(\d+)\ue001/g, (_, index) => isolated(fullName(nodes[index])));
const edgeTip = (edge, ranking) =>
  `${edgeName(edge)}\n${capital(scoreName(ranking))}: ${scoreText(edge, ranking)}\n${edge.verdict.words}` +
  (edge.verdict.differs ? `\n${edge.verdict.differs.slice(0, 2).join(" ")}` : "");

const pageTitle = () => [data.title, state.view.title].filter(Boolean).map(isolated).join(" · ");

function summaryText() {
  const parts = [counted(nodes.length, noun)];
  if (state.tab === "map") parts.push(counted(state.edges.length, "edge"));
  if (noun === "topic") parts.unshift(counted(state.view.documents, "document"));
  return [...parts, measureName].join(" · ");
}

function heatCaption() {
  const which = state.view.prevalence ? "most prevalent" : "best linked";
  const shown = state.view.heat.nodes.length;
  return [
    `${capital(scoreName(state.heatBy))} of each pair${data.sides.length ? " in both groups together" : ""}`,
    data.directed && state.heatBy === "weight" ? ", from row to column" : "",
    data.communities ? ", ordered by community." : ".",
    shown < nodes.length ? ` Shown: ${shown} of the ${counted(nodes.length, noun)}, those of the strongest pairs and the ${which}.` : "",
  ].join("");
}

function liftSentence(lift) {
  if (lift === null) return "One of the two does not occur here, so they have no lift.";
  return `A reader of one meets the other ${figure(lift)} times as often as a reader of anything does. Lift by itself is no test.`;
}

function guideParagraphs() {
  const invitation = `Select a ${noun} or an edge to see ${data.behind ? `the ${otherNoun}s behind it` : "its numbers"}.`;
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
    `Large ${noun}s draw readers from everywhere. Lift allows for that: at 3, a reader of one ` +
      `${noun} meets the other three times as often as a reader of anything does. Whether that ` +
      "could be chance is a separate test, which the legend reports.",
    invitation,
  ];
}
