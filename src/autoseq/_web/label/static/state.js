// What the server last said, and the one way to ask it for a change.

import { NoAnswer, ask, find } from "./common.js";
import { returnFocus } from "./focus.js";

const POLL_MILLISECONDS = 1000;
// Nobody reads a row this fast, and the second press of a double press comes sooner.
const READING_MILLISECONDS = 400;

// `row` is on the card, and changes only when the user moves on. `queue` is where the next row
// comes from: "new", "review" or "split".
export const page = { view: null, row: null, queue: "new" };
const watchers = [];
let actions = Promise.resolve();
let waitingActions = 0;
// Goes up with every action, so that a poll that it overtook is dropped.
let turn = 0;
let changedAt = 0;
let guessedAt = 0;
// The place of a message that says that the server is gone, to clear when the server is back.
let lostIn = null;

// Draws only when what `select` gives has changed, so that focus and typing survive a poll.
export function watch(select, draw) {
  watchers.push({ select, draw, drawn: undefined });
}

export function redraw() {
  for (const watcher of watchers) {
    const now = JSON.stringify(watcher.select(page.view));
    if (now !== watcher.drawn) {
      watcher.drawn = now;
      watcher.draw(page.view);
    }
  }
}

// Call this whenever the page changes what a press of Enter would save.
export function allowTimeToRead() {
  changedAt = performance.now();
}

export const isBusy = () => waitingActions > 0;

// A press that comes too soon starts the wait again, so that drumming on a key saves nothing.
// A guess that arrives late delays only an answer that rests on it.
export function isTooSoon(event, restsOnGuess) {
  const shownAt = restsOnGuess ? Math.max(changedAt, guessedAt) : changedAt;
  const tooSoon = isBusy() || event.detail > 1 || event.timeStamp - shownAt < READING_MILLISECONDS;
  if (tooSoon) allowTimeToRead();
  return tooSoon;
}

watch(() => page.row?.guess?.labels, () => {
  guessedAt = performance.now();
});

export function moveTo(view) {
  Object.assign(page, { view, row: view.row, queue: view.queue ?? page.queue });
  allowTimeToRead();
  redraw();
}

export function askAbout(row) {
  return ask(`api/state?${new URLSearchParams({ row: row?.key ?? "" })}`);
}

export function askForNext(queue) {
  return ask(`api/next?queue=${queue}`);
}

async function poll() {
  const asked = turn;
  let view = await askAbout(page.row);
  if (!view.row) view = await askForNext(page.queue);
  if (asked !== turn) return;
  if (view.row?.key !== page.row?.key || !page.view) return moveTo(view);
  // A guess stays as it was first shown, since the user may be about to accept it.
  const names = view.classes.map(({ name }) => name);
  if (view.row && !page.row.guess?.labels.every(name => names.includes(name))) page.row.guess = view.row.guess;
  // A label that was changed in the output shows at once.
  if (view.row) page.row.labels = view.row.labels;
  // The last marked rows may have been reviewed in the output.
  if (page.queue === "review" && !view.review) page.queue = "new";
  page.view = view;
  redraw();
}

// Runs `work` after any earlier action, and shows its error in the element `problem`.
export function act(work, problem = find("#problem")) {
  const focused = document.activeElement;
  waitingActions += 1;
  turn += 1;
  find("main").ariaBusy = "true";
  actions = actions.then(async () => {
    problem.textContent = find("#problem").textContent = "";
    try {
      await work();
      returnFocus(focused);
    } catch (error) {
      const isLost = error instanceof NoAnswer;
      if (isLost) lostIn = problem;
      else await askAbout(page.row).then(moveTo, () => {});
      problem.textContent = isLost ? "That was not saved, since autoseq did not answer." : error.message;
      problem.scrollIntoView({ block: "nearest" });
    }
    waitingActions -= 1;
    turn += 1;
    allowTimeToRead();
    find("main").ariaBusy = String(waitingActions > 0);
  });
}

export async function keepPolling() {
  let trouble = "";
  try {
    if (!waitingActions) {
      await poll();
      lostIn?.replaceChildren();
      lostIn = null;
    }
  } catch (error) {
    trouble = `${error.message} Your labels so far are safe.`;
  }
  if (find("#offline").textContent !== trouble) find("#offline").textContent = trouble;
  setTimeout(keepPolling, POLL_MILLISECONDS);
}
