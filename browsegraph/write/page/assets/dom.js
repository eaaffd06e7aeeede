// Making elements. Text enters the page only as text nodes and attribute values.

const FONT = "Helvetica, Arial, sans-serif";
const INK = "#1f2328";

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const tenths = (value) => Math.round(value * 10) / 10;
const isPresent = (child) => child !== null && child !== undefined && child !== false;

// The value under `key`, which is first set to an empty list if there is none.
function listIn(map, key) {
  if (!map.has(key)) map.set(key, []);
  return map.get(key);
}

// Right-to-left text would otherwise turn the arrows and numbers around it.
const isolated = (text) =>
  (/[\u0590-\u08ff\u200f\u202a-\u202e\u2066-\u2069\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u.test(text)
    ? `\u2068${text}\u2069` : text);

function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isPresent)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

function configured(element, attributes, children) {
  for (const name in attributes) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), attributes[name]);
    else if (isPresent(attributes[name])) element.setAttribute(name, attributes[name]);
  }
  return children.length ? fill(element, children) : element;
}

const html = (tag, attributes, ...children) =>
  configured(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  configured(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `100px ${FONT}`;
const textWidth = (text, size) => (ruler.measureText(text).width * size) / 100;

// Shortens a text to fit. The cut is in the middle, since long labels often begin alike.
function cutTo(text, width, size) {
  const letters = Array.from(text);
  let shown = text;
  for (let kept = Math.min(letters.length, Math.trunc(width / 2)); kept > 1 && textWidth(shown, size) > width; kept--) {
    const atEnd = Math.floor(kept / 2);
    shown = `${letters.slice(0, kept - atEnd).join("")}…${letters.slice(-atEnd).join("")}`;
  }
  return shown;
}

// Breaks a word that is too wide, since some scripts have no spaces to break at.
function broken(word, width, size) {
  if (textWidth(word, size) <= width) return [word];
  const parts = [""];
  for (const letter of word) {
    if (textWidth(parts.at(-1) + letter, size) > width) parts.push("");
    parts[parts.length - 1] += letter;
  }
  return parts;
}

function wrapped(text, width, size) {
  const words = text.split(/[^\S\u00a0]+/).filter(Boolean);
  const widestWord = Math.max(width, 12 * size);
  const lines = [];
  for (const word of words.flatMap((whole) => broken(whole, widestWord, size))) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer, size) <= width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

const dot = (color) =>
  svg("svg", { width: 12, height: 14, "aria-hidden": "true" },
    svg("circle", { cx: 6, cy: 7, r: 5.5, fill: color }));

function showTip(text, event) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  const box = byId("stage").getBoundingClientRect();
  tip.textContent = text;
  tip.style.left = "0";
  const [x, y] = [event.clientX - box.left, event.clientY - box.top];
  tip.style.left = `${clamp(x + 12, 0, box.width - tip.offsetWidth)}px`;
  tip.style.top = `${y + 20 + tip.offsetHeight > box.height ? y - tip.offsetHeight - 8 : y + 20}px`;
}
