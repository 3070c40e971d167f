// The row that is being labelled.

import { ask, counted, element, find, percent } from "./common.js";
import { page, watch } from "./state.js";
import { directionOf, tags } from "./words.js";

// Someone who answers sooner than this has no use for an explanation, which slows the model.
const WHY_MILLISECONDS = 600;

const fields = find("#fields");
let askingWhy = new AbortController();

export function isRowInView() {
  const { top } = fields.getBoundingClientRect();
  return top >= 0 && top < innerHeight / 2;
}

export function bringRowIntoView() {
  if (!isRowInView()) find("#card").scrollIntoView();
}

// False if the whole text is in view already.
export function scrollText(pages) {
  fields.scrollBy(0, 0.85 * pages * fields.clientHeight);
  return fields.scrollHeight > fields.clientHeight;
}

function drawText() {
  const { row } = page;
  find("#place").textContent = row ? `Row ${row.number}` : "";
  const texts = row?.fields ?? [["", "Every row is labelled or skipped."]];
  fields.replaceChildren(...texts.filter(([, text]) => text.trim()).flatMap(([name, text]) => [
    texts.length > 1 ? element("h3", {}, name) : "",
    element("p", { className: "text", dir: directionOf(text) }, text.trim().replace(/\n\s*\n/g, "\n\n")),
  ]));
  fields.scrollTop = 0;
  find("#others").replaceChildren(...(row?.others ?? []).map(([name, cell]) =>
    element("div", {}, element("dt", {}, name), " ", element("dd", { dir: "auto" }, cell))));
  drawScrollHint();
}

function drawScrollHint() {
  const overflows = fields.scrollHeight > fields.clientHeight + 1;
  find("#scroll-hint").hidden = !overflows;
  fields.tabIndex = overflows ? 0 : -1;
}

function drawGuess() {
  const { labels, guess, looks_like: looksLike } = page.row ?? {};
  let words = [];
  if (labels) words = ["It is labelled ", ...tags(labels), "."];
  else if (guess) words = ["The model guesses ", ...tags(guess.labels), guess.confidence ? ` (${percent(guess.confidence)} sure).` : "."];
  if (looksLike) words.push(" To the model it looks like ", ...tags(looksLike, "other"), ".");
  find("#guess").replaceChildren(...words);
}

function drawWhy() {
  const { row } = page, why = find("#why");
  why.replaceChildren();
  askingWhy.abort();
  const { signal } = askingWhy = new AbortController();
  setTimeout(async () => {
    if (!row?.guess || signal.aborted) return;
    const asked = new URLSearchParams([["row", row.key], ...row.guess.labels.map(name => ["guess", name])]);
    const { key_words: words, similar } = await ask(`api/why?${asked}`, undefined, signal).catch(() => ({}));
    if (signal.aborted) return;
    why.replaceChildren(
      words?.length ? element("p", {}, "Key words: ", element("bdi", {}, words.join(", "))) : "",
      similar?.labels ? element("p", { title: similar.excerpt },
        "Most like ", element("button", { className: "plain", row: similar }, `row ${similar.number}`), ", labelled ", ...tags(similar.labels), ": ", element("bdi", {}, similar.excerpt)) : "",
    );
  }, WHY_MILLISECONDS);
}

function drawQueue({ review, split }) {
  let words = "";
  if (page.queue === "review") words = `Reviewing the least sure rows first. ${counted(review, "row")} to go.`;
  if (page.queue === "split" && split) {
    const others = split.to.map(name => `“${name}”`).join(" or ");
    words = `Does this row stay “${split.name}”, or is it ${others}? ${counted(split.rows, "row")} to go.`;
  }
  find("#queue").hidden = !words;
  find("#queue span").textContent = words;
}

new ResizeObserver(drawScrollHint).observe(fields);
watch(() => [page.row?.key], drawText);
watch(() => [page.row?.key, page.row?.labels, page.row?.guess, page.row?.looks_like], drawGuess);
watch(() => [page.row?.key, page.row?.guess?.labels], drawWhy);
watch(view => [page.queue, view.review, view.split], drawQueue);
