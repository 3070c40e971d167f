// How far the work has come, and the buttons that fill the table and review it.

import { enterQueue } from "./answer.js";
import { ask, className, counted, element, find } from "./common.js";
import { act, askAbout, moveTo, page, watch } from "./state.js";
import { paragraph } from "./words.js";

const MOST_NAMED = 6;

function drawCounts(view) {
  document.title = `Label ${view.table}`;
  find("#table").textContent = view.column ? `“${view.column}” in ${view.table}` : view.table;
  find("#count").textContent = `${view.labelled.toLocaleString("en")} of ${counted(view.rows, "text")} labelled`;
  find("#stored").textContent = `Each label is saved at once, in ${view.stored_in} beside the output. Your table is never changed.`;
}

function drawQuality({ quality }) {
  find("#score").textContent = quality.score;
  find("#quality").replaceChildren(...quality.lines.map(line => paragraph(line)));
}

function drawClassNotes(view) {
  const titles = { "often missed": "Often missed: ", "few examples": "Few examples so far: ", "no examples": "Never guessed, until you label a row or describe it: " };
  const notes = Object.entries(titles).flatMap(([need, title]) => {
    const weak = view.classes.filter(entry => entry.needs === need);
    const named = weak.slice(0, MOST_NAMED).flatMap(entry => [", ", className(entry.name)]).slice(1);
    const rest = weak.length > MOST_NAMED ? ` and ${weak.length - MOST_NAMED} more` : "";
    return weak.length ? [element("p", {}, element("b", {}, title), ...named, rest, ".")] : [];
  });
  find("#weak").replaceChildren(...notes);
}

// The server gives the one piece of advice, and names the button that follows it.
function drawAdvice({ advice, filling, review, split, can_fill: canFill }) {
  const isRunning = filling.status === "running";
  find("#advice").textContent = advice.words;
  for (const button of ["go-on-splitting", "review", "fill"]) {
    find(`#${button}`).classList.toggle("main", advice.button === button);
  }
  find("#go-on-splitting").hidden = !split || page.queue === "split";
  find("#fill").textContent = filling.has_output ? "Fill again" : "Fill in the rest";
  find("#fill").disabled = isRunning || !canFill;
  find("#review").textContent = `Review ${counted(review, "row")}`;
  find("#review").hidden = !review || isRunning || page.queue === "review";
  find("#fill-progress").hidden = !isRunning;
  find("#fill-count").hidden = !isRunning || !filling.count;
  find("#fill-count").textContent = filling.count;
  if (filling.share === null) find("#fill-progress").removeAttribute("value");
  else find("#fill-progress").value = filling.share;
}

function drawOutcome({ filling }) {
  const { status, headline, stale, warnings, lines, details } = filling;
  const more = element("details", {}, element("summary", {}, "Details"), ...details.map(line => paragraph(line)));
  find("#filled").dataset.status = status;
  find("#filled").replaceChildren(
    stale && paragraph(stale, "notice"),
    ...warnings.map(line => paragraph(line, "caution")),
    headline && element("p", { className: status === "failed" ? "caution" : "" }, element("b", {}, headline)),
    ...lines.map(line => paragraph(line)),
    details.length ? more : "",
  );
}

function drawDestination({ filling, output, model }) {
  const link = element("a", { href: "api/output", download: "" }, className(output));
  find("#destination").replaceChildren(...(filling.has_output
    ? ["The filled table is ", link, ". The model is in ", className(model), "."]
    : ["This writes your labels and the model's to ", className(output), ", and saves the model in ", className(model), "."]));
}

find("#fill").onclick = () => act(async () => {
  await ask("api/fill", {});
  moveTo(await askAbout(page.row));
}, find("#fill-problem"));
find("#go-on-splitting").onclick = () => act(() => enterQueue("split"), find("#fill-problem"));
find("#review").onclick = () => act(() => enterQueue("review"), find("#fill-problem"));

watch(view => [view.table, view.labelled, view.rows], drawCounts);
watch(view => view.quality, drawQuality);
watch(view => view.classes, drawClassNotes);
watch(view => [view.advice, view.filling, view.review, view.split, view.can_fill, page.queue], drawAdvice);
watch(({ filling }) => ({ ...filling, share: 0, count: "" }), drawOutcome);
watch(view => [view.filling.has_output, view.output], drawDestination);
watch(view => [view.activity, view.problem], view => {
  find("#activity").textContent = view.activity && `${view.activity}. You need not wait.`;
  find("#model-problem").textContent = view.problem;
});
