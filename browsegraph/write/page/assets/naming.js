// Renaming topics. The browser keeps each name as it is typed, for the model and not for one page.
// A name leaves the browser only when its reader types over it or chooses "Delete for good".
//
// An entry is {topic, typedOver, name, overDownload}: `typedOver` is the label that the page had
// then, and `overDownload` says whether an earlier download gave that label.

const KEPT = `browsegraph names ${data.model}`; // a list with at most one entry for each topic
const DISCARDED = `${KEPT} discarded`; // a list with any number, the latest last
const MOST_QUOTED = 5;
const memory = new Map(); // all there is in a sandboxed frame, which may not use the store
let isStored = true;

// Another tab may have changed the list, so it is read anew each time.
function stored(list) {
  try {
    if (isStored) {
      const rows = JSON.parse(localStorage.getItem(list)) ?? [];
      memory.set(list, rows.map(([topic, typedOver, name, overDownload]) => ({ topic, typedOver, name, overDownload })));
    }
  } catch {
    isStored = false;
  }
  return memory.get(list) ?? [];
}

// Every page of the model reads these rows, whichever version built it, so their order is fixed.
function store(list, entries) {
  memory.set(list, entries);
  try {
    const rows = entries.map(({ topic, typedOver, name, overDownload }) => [topic, typedOver, name, overDownload]);
    if (isStored) localStorage.setItem(list, JSON.stringify(rows));
  } catch {
    isStored = false;
  }
}

const isSameName = (one, other) => one.topic === other.topic && one.name === other.name;
const except = (entries, others) => entries.filter((entry) => !others.some((other) => isSameName(entry, other)));
const entriesOf = (topic, entries) => entries.filter((entry) => entry.topic === topic);

// A merged topic goes by its members in one order, as `merged_id` in names/labels.py spells it.
const mergedId = (members) => members.split("+").map((member) => member.trim()).sort().join("+");
const topicOf = ({ id, index }) => (data.members?.[index] ? mergedId(data.members[index]) : id);

// The labels that the page was built with. A merged topic without one has its first member's.
const fileLabels = new Map(data.naming?.labels);
const hasRowInFile = new Set(fileLabels.keys());
for (const node of nodes) {
  if (fileLabels.has(node.id)) fileLabels.set(topicOf(node), node.given);
}
const downloaded = new Set(data.naming?.downloaded);

const newEntry = (topic, name) =>
  ({ topic, typedOver: fileLabels.get(topic) ?? "", name, overDownload: downloaded.has(topic) });
const isSaved = ({ topic, name }) => name === fileLabels.get(topic);

// A name replaces only the label that it was typed over. Any other label was written later, and so
// was the same label if it has since been put into a download.
function isOverruled(entry) {
  const { topic, typedOver, overDownload } = entry;
  if (!fileLabels.has(topic) || isSaved(entry)) return false;
  return fileLabels.get(topic) !== typedOver || (downloaded.has(topic) && !overDownload);
}

const newNames = () => stored(KEPT).filter((entry) => !isSaved(entry) && !isOverruled(entry));
const overruledNames = () => stored(KEPT).filter(isOverruled);

// Once a name has reached the file, the file decides, even if it goes back to the label before.
function noteSavedNames() {
  const kept = stored(KEPT);
  if (kept.some(isSaved)) store(KEPT, kept.map((entry) => (isSaved(entry) ? newEntry(entry.topic, entry.name) : entry)));
}

function restoreNames() {
  if (!data.naming) return;
  const typed = new Map(newNames().map(({ topic, name }) => [topic, name]));
  for (const node of nodes) {
    const topic = topicOf(node);
    const firstMembersName = hasRowInFile.has(topic) ? null : typed.get(node.id);
    const label = typed.get(topic) ?? firstMembersName ?? node.given;
    if (label !== node.label) Object.assign(node, { label, shapes: null, folded: null });
  }
}

function discard(entries) {
  store(DISCARDED, [...except(stored(DISCARDED), entries), ...entries]);
  store(KEPT, except(stored(KEPT), entries));
}

// Each topic gets the latest of its entries. The name that it had is discarded in exchange, and goes
// to the back of the queue, so that repeating this reaches every name.
function bringBack(entries) {
  const latest = new Map(entries.map(({ topic, name }) => [topic, newEntry(topic, name)]));
  const chosen = [...latest.values()];
  const kept = stored(KEPT);
  const displaced = except(kept, chosen).filter((entry) => latest.has(entry.topic) && !isSaved(entry));
  store(DISCARDED, [...displaced, ...except(stored(DISCARDED), [...displaced, ...chosen])]);
  store(KEPT, [...kept.filter(({ topic }) => !latest.has(topic)), ...chosen]);
}

const deleteForGood = (list, entries) => store(list, except(stored(list), entries));

function replaceEntries(list, topic, entries) {
  store(list, [...stored(list).filter((entry) => entry.topic !== topic), ...entries]);
}

// An empty name gives the topic its label back.
function rename(topic, name) {
  discard(entriesOf(topic, overruledNames())); // the reader is not typing over these
  replaceEntries(KEPT, topic, name ? [newEntry(topic, name)] : []);
  restoreNames();
  redraw();
}

function renameControl(node) {
  const topic = topicOf(node);

  function edit({ target }) {
    const before = new Map([KEPT, DISCARDED].map((list) => [list, entriesOf(topic, stored(list))]));
    function finish() {
      showDetails();
      byId("rename").focus();
    }
    function cancel() {
      for (const [list, entries] of before) replaceEntries(list, topic, entries);
      restoreNames();
      redraw();
    }
    // No form: a sandboxed frame may not submit one.
    function onkeydown(event) {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      event.preventDefault();
      if (event.key === "Escape") cancel();
      finish();
    }
    const input = html("input", {
      id: "new-name", "aria-label": "New name", dir: "auto", autocomplete: "off", value: node.label,
      placeholder: node.given, onkeydown, oninput: () => rename(topic, input.value.trim()),
    });
    target.parentElement.replaceWith(html("p", { class: "renaming" }, input, html("button", { id: "keep-name", onclick: finish }, "Done")));
    input.focus();
    input.select();
  }
  return html("button", { id: "rename", class: "link", onclick: edit }, "Rename");
}

// In a topic's details, the names that it had, each with a way to get it back.
function unusedNameNotes(node) {
  function use(entry) {
    bringBack([entry]);
    restoreNames();
    change({});
    byId("rename").focus();
  }
  const unused = entriesOf(topicOf(node), [...overruledNames(), ...stored(DISCARDED)]);
  return unused.filter(({ name }) => name !== node.label).map((entry) =>
    note([`Earlier name: “${isolated(entry.name)}” · `, html("button", { class: "link use-name", onclick: () => use(entry) }, "Use it")]));
}

// The apostrophe stops Excel from running the text as a formula.
function csvCell(text) {
  const guarded = text.replace(/^(?=['\s]*[=+\-@])(?![-+][\d.]+$)/, "'");
  return `"${guarded.replaceAll('"', '""')}"`;
}

// The new names, and those of an earlier download, since this file may be saved over that one.
// Excel needs the byte-order mark.
function renamedTopicsFile() {
  const names = new Map([...downloaded].map((topic) => [topic, fileLabels.get(topic)]));
  for (const { topic, name } of newNames()) names.set(topic, name);
  const rows = [...names].sort(([one], [other]) => one.localeCompare(other, "en", { numeric: true }));
  const lines = [["topic", "label"], ...rows].map((row) => `${row.map(csvCell).join(",")}\r\n`);
  return `\ufeff${lines.join("")}`;
}

// The second click of a double click must not land on the button that takes this one's place.
const bannerButton = (id, text, action) => html("button", { id, onclick: ({ detail }) => detail < 2 && action() }, text);

// Such a button goes with its row. The keyboard's focus then moves to the text of the row `next`,
// from where Tab reaches a button that can be undone.
function changeButton(id, text, next, action) {
  return bannerButton(id, text, () => {
    action();
    restoreNames();
    change({});
    (byId(next) ?? byId(state.tab)).focus({ preventScroll: !byId(next) });
  });
}

const bannerRow = (id, text, ...buttons) =>
  html("div", {}, html("p", { id, class: "note", tabindex: -1 }, text), html("span", { class: "buttons" }, buttons));

function quoted(entries) {
  const names = entries.slice(0, MOST_QUOTED).map(({ topic, name }) => `“${isolated(name)}” (${isolated(topic)})`);
  const more = entries.length - names.length;
  return names.join(", ") + (more ? ` and ${more} more` : "");
}

function newNamesRow(entries) {
  const { file } = data.naming;
  const renamed = `${counted(entries.length, noun)} renamed, ${isStored ? "in this browser only" : "until this page is closed"}. `;
  const advice = downloaded.size
    ? ["To keep the names, download them in place of your ", html("code", {}, file), ", whose names are included, and build again."]
    : ["To keep the names, download them, add ", html("code", {}, `--labels ${file}`), " to the end of your command, and build again."];
  return bannerRow("new-names", [renamed, advice],
    changeButton("forget-names", "Discard", "discarded-names", () => discard(entries)),
    bannerButton("download-labels", "Download new names", () => save(file, "text/csv", renamedTopicsFile())));
}

const discardedRow = (entries) =>
  bannerRow("discarded-names", `${counted(entries.length, "name")} discarded: ${quoted(entries)}.`,
    changeButton("undo-discard", "Undo", "new-names", () => bringBack(entries)),
    changeButton("delete-names", "Delete for good", "new-names", () => deleteForGood(DISCARDED, entries)));

const overruledRow = (entries) =>
  bannerRow("overruled-names", `The labels file replaces ${counted(entries.length, "name")} typed in this browser: ${quoted(entries)}.`,
    changeButton("use-overruled", "Bring back", "new-names", () => bringBack(entries)),
    changeButton("delete-overruled", "Delete for good", "new-names", () => deleteForGood(KEPT, entries)));

function showNames() {
  if (!data.naming) return;
  const rowIfAny = (row, entries) => entries.length > 0 && row(entries);
  fill(byId("names"),
    rowIfAny(newNamesRow, newNames()),
    rowIfAny(discardedRow, stored(DISCARDED)),
    rowIfAny(overruledRow, overruledNames()));
}
