// Answering the row on the card. Typing and the arrow keys only ever move a mark. Enter saves what
// is marked, and a click saves what was clicked.

import { bringRowIntoView, isRowInView } from "./card.js";
import "./choices.js";
import { ask, find } from "./common.js";
import { choices, clearTyping, draft, hasTyping, restsOnGuess, setTicks, ticked, toSave, typed, undoDraft } from "./draft.js";
import { box, isTouchScreen, returnFocus } from "./focus.js";
import { act, allowTimeToRead, askAbout, askForNext, isBusy, isTooSoon, moveTo, page, redraw, watch } from "./state.js";

function show(view) {
  const hasLeftReview = page.queue === "review" && view.queue === "new";
  moveTo(view);
  if (hasLeftReview && !view.review) say("That was the last row to review.");
  bringRowIntoView();
}

function say(words) {
  find("#last").textContent = words;
}

export function open(row) {
  clearTyping();
  act(async () => show(await askAbout(row)));
}

export async function enterQueue(queue) {
  clearTyping();
  show(await askForNext(queue));
}

function send(route, body) {
  const [{ row, queue }, typing] = [page, box.value];
  clearTyping();
  act(async () => {
    try {
      show(await ask(route, { row: row.key, queue, ...body }));
    } catch (error) {
      box.value ||= typing;
      redraw();
      throw error;
    }
  });
}

// An answer that does not count leaves nothing behind, or typing it again would double it.
function dropAnswer() {
  const isAskingToAdd = draft.movedTo === typed();
  if (!isAskingToAdd) clearTyping();
  if (!isBusy()) say("That came too soon to count. Read the row, and answer again.");
}

function isUnread(event) {
  if (!isTooSoon(event, restsOnGuess())) return false;
  dropAnswer();
  return true;
}

function save(labels, event, added) {
  if (!isUnread(event)) send("api/label", { labels, was: page.row.labels, new: added });
}

function choose(chosen, event) {
  const [{ name, isNew, isNone }] = chosen;
  if (isNone) return save([], event);
  if (!page.view.multi_label) return isNew ? save([], event, name) : save([name], event);
  if (event.detail > 1 || (isNew && isUnread(event))) return;
  if (isBusy()) return dropAnswer();
  if (isNew) {
    clearTyping();
    act(async () => {
      const added = await ask("api/add", { name });
      moveTo(await askAbout(page.row));
      setTicks([...ticked(), added.name]);
    });
  } else if (chosen.length === 1 && ticked().includes(name)) {
    setTicks(ticked().filter(other => other !== name));
  } else {
    setTicks([...ticked(), ...chosen.map(choice => choice.name)]);
  }
}

// A class is never made on one press, since its name may be a typing mistake.
function askWhetherToAdd() {
  draft.movedTo = typed();
  allowTimeToRead();
  redraw();
  const how = isTouchScreen() ? "Tap it to add it, or tap another." : "Press Enter again to add it, or pick another with the arrow keys.";
  say(`There is no class “${typed()}” yet. ${how}`);
}

// What Enter and the Save button do.
export function confirm(event) {
  if (!page.row) return;
  const { listed, marked } = choices();
  if (event.type === "keydown" && !hasTyping() && !isRowInView()) {
    bringRowIntoView();
    allowTimeToRead();
  } else if (marked.length) {
    choose(marked, event);
  } else if (isBusy()) {
    dropAnswer();
  } else if (listed.at(-1)?.isNew) {
    askWhetherToAdd();
  } else if (typed()) {
    say(`“${typed()}” does not name a class that is listed.`);
  } else if (page.view.multi_label) {
    save(toSave(), event);
  }
}

function undoLastStep() {
  act(async () => {
    const undone = page.view.last_step;
    const view = await ask("api/undo", { steps: page.view.steps, queue: page.queue });
    show(view.row ? view : await askAbout(page.row));
    say(`Undone: ${undone}.`);
  });
}

box.oninput = () => {
  draft.movedTo = null;
  redraw();
};
// A click on a class leaves the focus where it is.
find("#choices").onmousedown = event => event.preventDefault();
find("#choices").onclick = event => {
  const choice = event.target.closest("[role=option]")?.choice;
  if (choice) choose([choice], event);
};
find("#save").onclick = confirm;
find("#tick-guess").onclick = () => setTicks(page.row.guess.labels);
find("#skip").onclick = event => isUnread(event) || send("api/skip");
find("#clear").onclick = () => send("api/clear");
find("#leave-queue").onclick = () => act(() => enterQueue("new"));
find("#undo").onclick = () => undoDraft() || undoLastStep();
find("#why").onclick = event => event.target.closest("button") && open(event.target.closest("button").row);
// Ticks need no word from the server, but the rule for the focus holds for them too.
find("#card").addEventListener("click", event => event.composedPath().some(part => part.matches?.("button, #choices")) && returnFocus());

watch(view => [view.classes.map(({ name, description }) => [name, description]), page.row?.labels], allowTimeToRead);
watch(view => [view.steps, box.value, draft], view => {
  find("#undo").disabled = !view.steps && !hasTyping() && !draft.ticks.length;
});
watch(view => [view.steps, view.last_step], view => say(view.last_step ? `${view.last_step}.` : ""));
