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

const chance = (value) => (value < 1e-4 ? "under 0.0001" : figure(value)); // a p or a q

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
const labelOf = (index) => isolated(fullName(nodes[index]));
const edgeName = (edge) => `${labelOf(edge.source)} ${arrowOf(edge)} ${labelOf(edge.target)}`;
const withLabels = (text) => text.replace(/\ue000(\d+)\ue001/g, (_, index) => isolated(fullName(nodes[index])));
const colorTitle = (color) => withLabels(colorKey(color).title);
const edgeTip = (edge, ranking) =>
  `${edgeName(edge)}\n${capital(scoreName(ranking))}: ${scoreText(edge, ranking)}\n${edge.verdict.words}` +
  (edge.verdict.differs ? `\n${edge.verdict.differs.slice(0, 2).join(" ")}` : "");

const pageTitle = () => [data.title, state.view.title].filter(Boolean).map(isolated).join(" · ");

function summaryText() {
  const parts = [counted(nodes.length, noun)];
  if (state.tab === "map") parts.push(counted(state.links.length, "pair"));
  if (noun === "topic") parts.unshift(counted(state.view.documents, "document"));
  return [...parts, measureName].join(" · ");
}

// The first thing that a reader needs: what the marks on the stage are.
function introText() {
  if (state.tab === "groups") return `Each panel is a ${noun}, with its share of the text by ${data.groups.by}.`;
  if (state.tab === "heat") return `Each cell is a pair of ${noun}s, on the map or not. Its colour shows how close they are.`;
  const size = noun === "topic" && state.view.prevalence ? ", and a larger one fills more of the text" : "";
  const joined = noun === "topic" ? "turn up in the same documents" : "have topics in common";
  return `Each circle is a ${noun}${size}. A line joins ${noun}s that ${joined}.`;
}

function invitation() {
  const target = { map: "either", heat: "it", groups: data.groups?.times ? "a period" : "a row" }[state.tab];
  return `Click ${target} to see ${data.behind ? `the ${otherNoun}s behind it` : "its numbers"}.`;
}

function captionText() {
  if (state.tab === "groups") return "Each panel has a scale of its own, which starts at 0.";
  return state.tab === "map" ? shownRule().caption : heatCaption();
}

function heatCaption() {
  const which = state.view.prevalence ? "largest" : "best linked";
  const shown = state.view.heat.nodes.length;
  return [
    `${capital(scoreName(state.heatBy))} of each pair${data.sides.length ? " in both groups together" : ""}`,
    data.directed && state.heatBy === "weight" ? ", from row to column" : "",
    data.communities ? ", ordered by cluster." : ".",
    shown < nodes.length ? ` Shown: ${shown} of the ${counted(nodes.length, noun)}, those of the strongest pairs and the ${which}.` : "",
  ].join("");
}

function liftSentence(lift) {
  if (lift === null) return "One of the two does not occur here, so they have no lift.";
  return `A reader of one meets the other ${figure(lift)} times as often as the average reader does. A high lift can still be chance.`;
}

function guideParagraphs() {
  const distances = "Only the lines carry meaning, not how far apart the circles lie.";
  if (!isBrowsing) {
    const sense = data.distance ? "smaller" : "higher";
    return [
      `Lines join ${noun}s that are alike across the ${otherNoun}s: the ${sense} the ${measureName}, the more alike.`,
      distances,
    ];
  }
  return [
    noun === "topic"
      ? "Imagine a reader who finds a word on one topic, then picks another word from the same " +
        "document. Browsing similarity is the chance that this word belongs to the other topic."
      : "Imagine a reader who picks a word from one document, then looks anywhere for a word on " +
        "the same topic. Browsing similarity is the chance of finding it in the other document.",
    `Large ${noun}s draw readers from everywhere. Lift allows for that: at 3, a reader of one ` +
      `${noun} meets the other three times as often as the average reader does. Whether that ` +
      "could be chance is a separate test, which the legend reports.",
    distances,
  ];
}
