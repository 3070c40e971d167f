// Draws the classes and the Save button, and moves the mark among the classes.

import { className, element, find } from "./common.js";
import { choices, draft, ticked, toSave, typed } from "./draft.js";
import { box, isTouchScreen } from "./focus.js";
import { page, redraw, watch } from "./state.js";
import { keyCap } from "./words.js";

// How much of each description to show, from the most to the least. See label.css.
const DETAILS = ["whole", "line", "none"];

const list = find("#choices");
const quoted = names => names.map(name => `“${name}”`).join(", ");

// `across` and `down` are -1, 0 or 1. Down from the last line goes on to the next column.
// While there is typing, the sideways keys belong to it, so down goes through every match.
export function moveMark(across, down) {
  const { listed, marked } = choices();
  if (!listed.length) return;
  const columns = getComputedStyle(list).gridTemplateColumns.split(" ").length;
  const order = [...listed.keys()];
  if (down && !typed()) order.sort((a, b) => (a % columns) - (b % columns));
  const step = across + down;
  const from = marked.length ? order.indexOf(listed.indexOf(marked[0])) : Math.max(-step, 0) - 1;
  draft.movedTo = listed[order.at((from + step) % order.length)].name;
  redraw();
}

function option(choice, index, isMarked) {
  const { name, description, number, isNew, isNone } = choice;
  const title = isNew ? ["New class “", className(name), "”"] : [isNone ? "None of these" : className(name)];
  const words = element("span", {}, ...title);
  if (description) words.append(element("small", { dir: "auto" }, description));
  const made = element("div", { id: `choice-${index}`, role: "option", title: description ?? "", choice });
  if (number && (isNone || !name.match(`^${number}\\b`))) made.append(keyCap(number));
  made.append(words);
  made.classList.toggle("new", Boolean(isNew));
  made.classList.toggle("marked", isMarked);
  if (!page.view.multi_label) made.ariaSelected = String(isMarked);
  else if (!isNone) made.ariaChecked = String(ticked().includes(name));
  return made;
}

function saveWords(listed, marked) {
  const { multi_label: several } = page.view, [first] = marked, names = marked.map(({ name }) => name);
  if (first?.isNew) return `Add ${quoted(names)} and ${several ? "tick it" : "save"}`;
  if (first?.isNone) return "Save as none of these";
  if (first && several) return `${marked.length === 1 && ticked().includes(first.name) ? "Untick" : "Tick"} ${quoted(names)}`;
  if (first) return `${page.row?.labels?.[0] === first.name ? "Keep" : "Save"} ${quoted(names)}`;
  if (listed.at(-1)?.isNew) return "Add a class…";
  if (!several || typed()) return "";
  return toSave().length ? `Save ${quoted(toSave())}` : "Save as none of these";
}

function prompt(view) {
  if (!view.classes.length) return `What kind of text is this? Type a name for its class${isTouchScreen() ? "" : ", and press Enter"}`;
  if (isTouchScreen()) return view.multi_label ? "Tap each class that applies, and then save" : "Tap a class, or type its name";
  if (view.multi_label) return "Click each class that applies, or type numbers such as 1 3 and press Enter";
  return "Type a class or its number and press Enter, or click a class";
}

// Shows as much of the descriptions as leaves the row and all the classes in view.
function fitToScreen() {
  if (typed()) return;
  for (const detail of DETAILS) {
    find("#answering").dataset.detail = detail;
    if (list.scrollHeight <= list.clientHeight) break;
  }
}

function draw(view) {
  const { listed, marked } = choices();
  const isGuess = view.multi_label && !marked.length && !typed() && !ticked().length;
  const isMarked = choice => (isGuess ? toSave().includes(choice.name) : marked.includes(choice));
  list.replaceChildren(...listed.map((choice, index) => option(choice, index, isMarked(choice))));
  box.setAttribute("aria-activedescendant", find("#choices .marked")?.id ?? "");
  const words = saveWords(listed, marked);
  find("#save span").textContent = words || "Save";
  find("#save").disabled = !words;
  find("#answering").hidden = find("#save").hidden = find("#skip").hidden = !page.row;
  find("#clear").hidden = !page.row?.labels;
  find("#tick-guess").hidden = !view.multi_label || !page.row?.guess?.labels.length;
  find("#typed-label").textContent = prompt(view);
  find("#described").textContent = marked[0]?.description ?? "";
  find("#described").hidden = !view.classes.some(({ description }) => description);
  fitToScreen();
  if (draft.movedTo !== null) find("#choices .marked")?.scrollIntoView({ block: "nearest" });
}

addEventListener("resize", fitToScreen);
watch(view => [view.classes.map(({ name, description }) => [name, description]), page.row, box.value, draft], draw);
