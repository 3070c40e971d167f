// The one rule for the focus: once an action has succeeded, the next key answers the row. After a
// refusal the focus stays where it was, so that the user can mend what they typed.

import { find } from "./common.js";

export const box = find("#typed");
export const isTouchScreen = () => matchMedia("(hover: none)").matches;

// `before` had the focus when the action began.
export function returnFocus(before = document.activeElement) {
  const now = document.activeElement;
  const hasMovedOn = now !== before && now.matches("input, select");
  if (hasMovedOn) return;
  // On a touch screen, the focus would bring up a keyboard that covers the classes.
  if (!isTouchScreen()) box.focus({ preventScroll: true });
  else if (now !== box) now.blur();
}
