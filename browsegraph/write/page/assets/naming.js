// Renaming topics. The browser keeps each name as it is typed, for the model and not for one page.

const STORE = `browsegraph names ${data.model}`;
const DISCARDED = `${STORE} discarded`;
const inFile = new Map(data.sheet?.rows.slice(1)); // the labels that the page was built with
const memory = new Map(); // all there is in a sandboxed frame, which may not use the store
let isStored = true;

// As [topic, the label that was replaced, the new one]. Another tab may have changed them.
function stored(place, names) {
  if (names) memory.set(place, names);
  try {
    if (names) localStorage.setItem(place, JSON.stringify(names));
    else if (isStored) memory.set(place, JSON.parse(localStorage.getItem(place)) ?? []);
  } catch {
    isStored = false;
  }
  return memory.get(place) ?? [];
}

const without = (names, others) => names.filter(([topic]) => !others.some(([other]) => other === topic));
const typedNames = () => new Map(stored(STORE).map(([topic, , label]) => [topic, label]));
// A merged node goes by its members, as 1+2. Until it is named it has the first one's name.
const topicOf = ({ id, index }) => data.members?.[index].split("+").sort().join("+") || id;

function restoreNames() {
  const names = data.sheet ? typedNames() : new Map();
  for (const node of nodes) {
    const first = inFile.get(topicOf(node)) ? null : names.get(node.id);
    const label = names.get(topicOf(node)) ?? first ?? node.given;
    if (label !== node.label) Object.assign(node, { label, shapes: null, folded: null });
  }
}

function rename(node, label) {
  const own = [[topicOf(node), node.given, label]];
  stored(STORE, [...without(stored(STORE), own), ...(label ? own : [])]);
  restoreNames();
  redraw();
}

function renameControl(node) {
  function edit({ target }) {
    const before = typedNames().get(topicOf(node));
    function finish() {
      showDetails();
      byId("rename").focus();
    }
    // No form: a sandboxed frame may not submit one.
    function onkeydown(event) {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") rename(node, before);
      finish();
    }
    const input = html("input", {
      id: "new-name", "aria-label": "New name", dir: "auto", autocomplete: "off", value: node.label,
      placeholder: node.given, onkeydown, oninput: () => rename(node, input.value.trim()),
    });
    target.parentElement.replaceWith(html("p", { class: "renaming" }, input, html("button", { id: "keep-name", onclick: finish }, "Done")));
    input.focus();
    input.select();
  }
  return html("button", { id: "rename", class: "link", onclick: edit }, "Rename");
}

// With the byte-order mark that Excel needs, and the apostrophe that stops it running a formula.
function labelsFile() {
  const [header, ...body] = data.sheet.rows;
  const rows = new Map(body.map((row) => [row[0], row]));
  for (const [topic, label] of typedNames()) rows.set(topic, [topic, label, ...(rows.get(topic) ?? header.map(() => "")).slice(2)]);
  const cell = (text) => `"${text.replace(/^(?=['\s]*[=+\-@])(?![-+][\d.]+$)/, "'").replaceAll('"', '""')}"`;
  return `\ufeff${[header, ...rows.values()].map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

function showNames() {
  if (!data.sheet) return;
  const [fresh, discarded] = [stored(STORE).filter(([topic, , label]) => label !== inFile.get(topic)), stored(DISCARDED)];
  const replacing = fresh.filter(([topic]) => inFile.get(topic)).length;
  // The second click of a double click must not land on the button that takes this one's place.
  const button = (id, text, action) => html("button", { id, onclick: ({ detail }) => detail < 2 && action() }, text);
  function move(kept, gone) {
    stored(DISCARDED, gone);
    stored(STORE, kept);
    restoreNames();
    change({});
  }
  fill(byId("names"),
    fresh.length > 0 && html("div", {},
      note(`${counted(fresh.length, noun)} renamed, ${isStored ? "in this browser only" : "until this page is closed"}` +
        `${replacing ? `, ${replacing} in place of a label from the file` : ""}. To keep the names, download them for --labels.` +
        (data.sheet.lacksColumns ? " This page lacks the other columns of the labels file." : "")),
      button("download-labels", "Download labels", () =>
        save(data.sheet.lacksColumns ? "labels-only.csv" : "labels.csv", "text/csv", labelsFile())),
      button("forget-names", "Discard", () => move(without(stored(STORE), fresh), [...without(discarded, fresh), ...fresh]))),
    discarded.length > 0 && html("div", {},
      note(`${counted(discarded.length, "name")} discarded.`),
      button("delete-names", "Delete for good", () => move(stored(STORE), [])),
      button("undo-discard", "Undo", () => move([...without(discarded, stored(STORE)), ...stored(STORE)], []))));
}
