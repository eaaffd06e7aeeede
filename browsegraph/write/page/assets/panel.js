// The details of the selected node, pair or colour.

const NEIGHBOURS = 5;
const SIDE_PREVALENCES = ["prevalence_a", "prevalence_b"]; // in the two groups of a contrast
const note = (text) => html("p", { class: "note" }, text);
const warning = (text) => html("p", { class: "warning" }, text);
const rowParts = (name, value) =>
  [html("span", { class: "name" }, name), html("span", { class: "value" }, value)];
const factRow = (name, value) => html("li", { class: "row" }, rowParts(name, value));
const penIcon = (pen) => icon({ symbol: penSymbol(pen) });

function listing(name, title, explanation, rows) {
  if (!rows.length) return null;
  return [html("h3", {}, title), explanation && note(explanation), html("ul", { class: name }, rows)];
}

const answerTo = (question, answer, rows) => html("div", { class: "question" },
  html("p", {}, html("span", {}, question), " ", html("strong", {}, answer)), html("ul", {}, rows));

const buttonRow = (node, name, value, selection, after) =>
  html("li", {}, html("button", { class: "row", onclick: () => follow(selection) },
    dot(node.color), rowParts(name, value), after));

function edgeRow(edge, index, ranking, prefix = "") {
  const { source, target, verdict, pen } = edge;
  const other = source === index ? target : source;
  const row = buttonRow(nodes[other], prefix + labelOf(other), scoreText(edge, ranking), { source, target }, penIcon(pen));
  if (verdict.isListed) row.append(html("p", { class: "note doubt" }, verdict.words));
  return row;
}

function neighbourListings(index) {
  const { near, into } = state.view;
  const rows = (codes, ...ends) => codes.map((code) => edgeOf(code))
    .filter((edge) => ends.some((end) => edge[end] === index))
    .slice(0, NEIGHBOURS)
    .map((edge) => edgeRow(edge, index, "weight"));
  if (!data.directed) return listing("next", data.distance ? "Nearest" : "Most alike", `By ${measureName}.`, rows(near, "source", "target"));
  const next = rows(near, "source");
  const previous = rows(into, "target");
  return isBrowsing
    ? [
      listing("next", "Where readers go next", `The chance of going from here to each ${noun}.`, next),
      listing("previous", "Where readers come from", `The chance that a reader of each ${noun} comes here.`, previous),
    ]
    : [listing("next", "Strongest links out", null, next), listing("previous", "Strongest links in", null, previous)];
}

function drawnListing(index) {
  const score = (link) => (data.distance ? -1 : 1) * link.get(state.ranking);
  function arrow(link) {
    if (!hasHeads(link)) return "";
    if (link.both) return "↔ ";
    return link.source === index ? "→ " : "← ";
  }
  const rows = linksAt(index).sort((a, b) => score(b) - score(a)).map((link) => edgeRow(link, index, state.ranking, arrow(link)));
  return listing("drawn", "Linked on the map", `With their ${scoreName(state.ranking)}.`, rows);
}

function nodeDetails({ node: index, period }) {
  const { id, color, words, label, given } = nodes[index];
  const { prevalence, stay } = state.view;
  const members = data.members?.[index];
  const key = colorKey(color);
  const found = (name) => data.findings[name][index];
  return [
    html("h2", { dir: "auto" }, fullName(nodes[index])),
    note([
      `${capital(noun)} ${isolated(id)}`,
      Boolean(members) && ` · merged from ${isolated(members)}`,
      label !== given && given !== id && ` · was “${isolated(given)}”`,
      key?.title && [" · ", html("button", { class: "link", onclick: () => follow({ color }) }, colorTitle(color))],
      data.naming && [" · ", renameControl(nodes[index])],
    ]),
    data.naming && unusedNameNotes(nodes[index]),
    words.length > 0 && html("p", { class: "words", dir: "auto" }, words.join(", ")),
    data.differs[index] && answerTo(...data.differs[index], [
      data.sides.map((side, i) => factRow(`Share of the text in ${isolated(side)}`, percent(found(SIDE_PREVALENCES[i])))),
      found("p_contrast") !== null && factRow(data.figures.p_contrast, chance(found("p_contrast"))),
    ]),
    html("ul", { class: "facts" },
      prevalence && factRow(`Share of ${corpusName()}`, percent(prevalence[index])),
      isBrowsing && stay && factRow(`Readers who stay with this ${noun}`, percent(stay[index]))),
    data.groups && groupsListing(index, period),
    nodeChart(index),
    drawnListing(index),
    behind && nodeEvidence(index),
    listing("other-runs", "In other training runs", unstable.has(index) && `Hollow: ${data.unstableMeans}.`,
      (data.matches[index] ?? []).map((text) => html("li", {}, text))),
    neighbourListings(index),
  ];
}

function weightName() {
  if (isBrowsing) return "Probability";
  return data.distance ? "Weight, 1 / (1 + distance)" : "Weight";
}

// `ways` are the pair's edges, one or two.
function uncertaintyListing(ways) {
  const [{ get, verdict }] = ways;
  if (!state.view.ways.weight_low) return null;
  if (get("weight_low") === null) return [html("h3", {}, "How exact is this?"), note("This page holds no intervals for this pair.")];
  const span = (edge, name, text) => `${text(edge.get(`${name}_low`))} to ${text(edge.get(`${name}_high`))}`;
  const way = ({ target }) => (data.directed ? `, to ${labelOf(target)}` : "");
  const stable = ways.filter((edge) => edge.get("stability") !== null);
  return [
    listing("uncertainty", "How exact is this?",
      `95% intervals from drawing the corpus again at random, ${data.resampledBy} by ${data.resampledBy}; the model is not retrained.` +
        (stable.length ? " Stability is how often the link made it onto the map that this page opens with." : ""),
      [
        isBrowsing && factRow("Lift", span(ways[0], "lift", times)),
        ways.map((edge) => factRow(weightName() + way(edge), span(edge, "weight", valueText))),
        stable.map((edge) => factRow(`Stability${way(edge)}`, share(edge.get("stability")))),
      ]),
    verdict.isDoubted && get("lift_low") > 1 && note(
      "A lift interval above 1 does not contradict the verdict. The interval takes this pair alone, and among many " +
      "pairs some are high by luck. The test allows for that, and for whatever else the checks ask."),
  ];
}

// This answers "can I believe this?" before any figure is shown.
function beliefOf(edge) {
  const { belief, reason, remarks } = edge.verdict;
  return [
    html("p", { class: "verdict row" }, penIcon(edge.pen), `${belief}.`),
    html("p", { class: "reason" }, [reason, ...remarks, behind && pairRemark(edge)].filter(Boolean).join(" ")),
  ];
}

function checksOf({ verdict, get }) {
  function text(name) {
    const isChance = /^[pq]/.test(name); // as q_within or p_contrast
    return isChance ? chance(get(name)) : times(get(name));
  }
  const answered = ([question, answer, names]) =>
    answerTo(question, answer, names.map((name) => get(name) !== null && factRow(data.figures[name], text(name))));
  return [
    html("h3", {}, "The checks, in figures"),
    verdict.differs && [answered(verdict.differs), note("The rest is of the two groups together.")],
    verdict.answers.map(answered),
    note(state.view.method.join(" ")),
  ];
}

function pairDetails({ source, target }) {
  const edge = edgeBetween(source, target);
  const name = (index) => html("button", { dir: "auto", onclick: () => follow({ node: index }) }, fullName(nodes[index]));
  const heading = html("h2", {}, name(source), data.directed ? " → " : " – ", name(target));
  if (!edge) return [heading, note("This page holds numbers only for the stronger pairs; “browsegraph explain” gives them for any pair of topics."), pairChart(source, target)];
  const ways = data.directed && source !== target ? [edge, edgeBetween(target, source)] : [edge];
  const isDrawn = state.links.some((link) => link.place === edge.place);
  return [
    heading,
    beliefOf(edge),
    state.tab === "map" && !isDrawn && note("The map has no line for this pair."),
    isBrowsing && listing("lift", "Lift", liftSentence(edge.get("lift")),
      RANKINGS.filter((ranking) => ranking !== "weight").map((ranking) => factRow(capital(scoreName(ranking)), scoreText(edge, ranking)))),
    listing("facts", isBrowsing ? "The chance that a reader goes" : capital(measureName), null,
      ways.map((way) => factRow(`${labelOf(way.source)} ${data.directed ? "→" : "–"} ${labelOf(way.target)}`, scoreText(way, "weight")))),
    pairChart(source, target),
    behind && pairEvidence(edge),
    checksOf(edge),
    uncertaintyListing(ways),
  ];
}

function colorDetails(color) {
  const { prevalence } = state.view;
  const members = nodes.filter((node) => node.color === color).sort(bySize);
  const shares = data.sides.length ? SIDE_PREVALENCES.map((name) => data.findings[name]) : [prevalence].filter(Boolean);
  return [
    html("h2", {}, colorTitle(color)),
    listing("members", counted(members.length, noun), prevalence && `With their shares of ${data.sides.map(isolated).join(" and of ") || corpusName()}.`,
      members.map((node) => buttonRow(node, labelOf(node.index), shares.map((ofNodes) => percent(ofNodes[node.index])).join(" · "), { node: node.index }))),
  ];
}

function detailsOf(selection) {
  if ("node" in selection) return nodeDetails(selection);
  if ("source" in selection) return pairDetails(selection);
  return colorDetails(selection.color);
}

function showDetails() {
  const { selection } = state;
  byId("details").hidden = !selection;
  byId("close").hidden = !selection;
  fill(byId("details"), selection && detailsOf(selection));
}
