// The answer that the user is making up for the row on the card, and what Enter would do with it.

import { box } from "./focus.js";
import { matches, numbered } from "./matching.js";
import { page, redraw, watch } from "./state.js";

// With more classes than this, the likeliest are listed first. Their numbers stay the same.
const MOST_IN_FIXED_ORDER = 20;
// With several labels a row, the choice that stands for no class. No class may have its name.
const NONE = { name: "-", isNone: true };

// The digit on the key that gave each character, for keyboards such as the French and the Czech.
export const digitOnKey = new Map();
// `movedTo` names the choice that the user has moved the mark to. With several labels a row,
// `ticks` holds the ticked names after each change, so that a change can be undone.
export const draft = { movedTo: null, ticks: [] };

export const typed = () => box.value.trim();
export const hasTyping = () => Boolean(box.value) || draft.movedTo !== null;
export const ticked = () => draft.ticks.at(-1) ?? page.row?.labels ?? [];

// With several labels a row, what Enter saves. Until the user ticks something, that is the guess.
export const toSave = () => draft.ticks.at(-1) ?? page.row?.labels ?? page.row?.guess?.labels ?? [];

// Whether the model's guess has a say in what is saved: it is the answer, or it orders the classes.
export const restsOnGuess = () => page.view.classes.length > MOST_IN_FIXED_ORDER || !(hasTyping() || draft.ticks.length);

export function clearTyping() {
  box.value = "";
  draft.movedTo = null;
  redraw();
}

export function setTicks(names) {
  draft.ticks.push([...new Set(names)]);
  clearTyping();
}

// False if there was nothing to undo.
export function undoDraft() {
  const hadDraft = hasTyping() || draft.ticks.pop() !== undefined;
  clearTyping();
  return hadDraft;
}

// Keeps a tick on a class that gets another name.
export function followRename(name, to) {
  draft.ticks = draft.ticks.map(names => [...new Set(names.map(other => (other === name ? to : other)))]);
}

function allChoices() {
  const { row, view } = page, listed = numbered(view.classes), ranked = row?.guess?.ranked ?? [];
  const rank = ({ name }) => (ranked.includes(name) ? ranked.indexOf(name) : ranked.length);
  if (listed.length > MOST_IN_FIXED_ORDER) listed.sort((a, b) => rank(a) - rank(b));
  if (!view.multi_label || !listed.length) return listed;
  return [...listed, { ...NONE, number: listed.some(choice => choice.number === "0") ? "-" : "0" }];
}

// The choices to list, and the marked ones. Only a typed list, such as "1 2", marks several.
export function choices() {
  const { row, view } = page;
  let listed = allChoices(), marked = [];
  if (typed()) {
    const digits = [...typed()].map(character => digitOnKey.get(character) ?? character).join("");
    const found = matches(listed, typed(), digits.normalize("NFKC"), view.multi_label);
    ({ listed, marked } = found);
    if (found.isNew && !view.has_fixed_classes) listed.push({ name: typed(), isNew: true });
    if (!view.classes.length) marked = listed;
  } else if (!view.multi_label) {
    marked = listed.filter(({ name }) => name === (row?.labels ?? row?.guess?.labels)?.[0]);
  }
  const moved = listed.filter(({ name }) => name === draft.movedTo);
  return { listed, marked: moved.length ? moved : marked };
}

watch(() => [page.row?.key, page.row?.labels], () => Object.assign(draft, { movedTo: null, ticks: [] }));
watch(view => view.classes.map(({ name }) => name), view => {
  draft.ticks = draft.ticks.map(names => names.filter(name => view.classes.some(other => other.name === name)));
});
