// The keyboard. No letter or digit is a shortcut: wherever the focus is, they go to the answer box.

import { confirm } from "./answer.js";
import { bringRowIntoView, scrollText } from "./card.js";
import { moveMark } from "./choices.js";
import { find } from "./common.js";
import { clearTyping, digitOnKey } from "./draft.js";
import { box } from "./focus.js";
import { page } from "./state.js";
import { keyCap } from "./words.js";

const IS_APPLE = /Mac|iP/.test(navigator.platform);
// With Ctrl, or Command on a Mac.
const BUTTONS = { Enter: "#skip", Z: "#undo", G: "#tick-guess", K: "#find-tab" };

// A keyboard with no Latin letters is read by where the key lies.
function shortcutOf({ key, code }) {
  if (key === "Enter") return key;
  return /^[a-z]$/i.test(key) ? key.toUpperCase() : code.replace(/^Key/, "");
}

function onShortcut(event, isInOtherField) {
  const shortcut = shortcutOf(event);
  if (!Object.hasOwn(BUTTONS, shortcut) || event.shiftKey) return;
  // In the other fields, Ctrl+Z undoes typing, as it does everywhere.
  if (shortcut === "Z" && isInOtherField && event.target.value) return;
  event.preventDefault();
  if (!event.repeat && !find(BUTTONS[shortcut]).hidden) find(BUTTONS[shortcut]).click();
  if (shortcut === "K") find("#query").focus();
}

function onAnswerKey(event) {
  const { key, target } = event;
  const isControl = target.matches("button, a, summary");
  const across = (!box.value && { ArrowRight: 1, ArrowLeft: -1 }[key]) || 0;
  const down = { ArrowDown: 1, ArrowUp: -1 }[key] ?? 0;
  if (key === "Enter" && !isControl) {
    event.preventDefault();
    confirm(event);
  } else if ((across || down) && target !== find("#fields")) {
    event.preventDefault();
    box.focus({ preventScroll: true });
    moveMark(across, down);
  } else if (key === "PageDown" || key === "PageUp") {
    if (scrollText(key === "PageDown" ? 1 : -1)) event.preventDefault();
  } else if (key !== " " && ([...key].length === 1 || key === "Dead" || key === "Process")) {
    if (/^Digit\d$/.test(event.code) && !/\d/.test(key)) digitOnKey.set(key, event.code.at(-1));
    else digitOnKey.delete(key);
    bringRowIntoView();
    box.focus();
  }
}

document.onkeydown = event => {
  // These keys belong to an input method. Safari marks its last one only by the old code.
  if (!page.view || event.isComposing || (event.keyCode === 229 && event.target.matches("input"))) return;
  const isInOtherField = event.target !== box && event.target.matches("input, select");
  if (event.key === "Enter" && event.repeat) {
    event.preventDefault();
  } else if (event.key === "Escape") {
    if (!isInOtherField) clearTyping();
    bringRowIntoView();
    box.focus({ preventScroll: true });
  } else if ((event.ctrlKey || event.metaKey) && !event.altKey) {
    // Windows reports the AltGr key, which types letters, as Ctrl and Alt.
    onShortcut(event, isInOtherField);
  } else if (!isInOtherField && !(event.altKey && event.key.startsWith("Arrow"))) {
    onAnswerKey(event);
  }
};

for (const [key, selector] of Object.entries(BUTTONS)) {
  find(selector).append(" ", keyCap(`${IS_APPLE ? "⌘" : "Ctrl+"}${key}`));
  find(selector).ariaKeyShortcuts = `${IS_APPLE ? "Meta" : "Control"}+${key}`;
}
