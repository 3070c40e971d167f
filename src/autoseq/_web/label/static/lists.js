// Rows that were searched for or labelled. A click puts one on the card.

import { open } from "./answer.js";
import { ask, counted, element, find } from "./common.js";
import { page, watch } from "./state.js";
import { directionOf, paragraph, tags } from "./words.js";

const FOUND_ROWS = 15, LABELLED_ROWS = 50;
// The latest search: `query` or the `row` to find the like of, and the `most` matches to list.
let search = null;
let labelledRows = LABELLED_ROWS;

function listed(row) {
  const about = element("span", { className: "soft small" }, `Row ${row.number}`);
  if (row.labels) about.append(": ", ...tags(row.labels));
  if (row.looks_like) about.append(" Worth a second look, since the model would say ", ...tags(row.looks_like, "other"));
  const text = element("span", { dir: directionOf(row.excerpt) }, row.excerpt);
  return element("button", { className: "listed", onclick: () => open(row) }, text, about);
}

function list({ rows, total }, showMore) {
  const more = element("button", { onclick: showMore }, `Show more (${rows.length} of ${total.toLocaleString("en")} shown)`);
  return [...rows.map(listed), ...(rows.length < total ? [more] : [])];
}

function complain(error) {
  find("#tools-problem").textContent = error.message;
}

async function drawFound() {
  const asked = search, found = find("#found"), parts = [];
  if (!asked) return found.replaceChildren();
  const { query = "", row, most } = asked;
  if (query) {
    const matching = await ask(`api/words?${new URLSearchParams({ query, most })}`);
    if (asked !== search) return;
    const title = matching.total ? `${counted(matching.total, "row")} with “${query}”` : `No row has “${query}”`;
    parts.push(element("h3", {}, title), ...list(matching, () => searchFor({ query, most: most + LABELLED_ROWS })));
    // The first part shows at once, unless that would make a list that is already there jump.
    if (!found.hasChildNodes()) found.append(...parts);
  }
  const { rows } = await ask(`api/similar?${new URLSearchParams({ query, row: row?.key ?? "" })}`);
  if (asked !== search) return;
  if (!rows) parts.push(paragraph("The model is busy, so it cannot search by meaning now. Search again soon.", "soft small"));
  if (rows?.length) {
    const title = row ? `The closest in meaning to row ${row.number}` : "The closest in meaning, without those words";
    parts.push(element("h3", {}, title), paragraph("These are the closest there are, and may be unrelated.", "soft small"), ...rows.map(listed));
  }
  found.replaceChildren(...parts);
}

function searchFor(wanted) {
  if (wanted?.query !== search?.query || wanted?.row) find("#found").replaceChildren();
  search = wanted;
  find("#tools-problem").textContent = "";
  drawFound().catch(complain);
}

async function drawLabelled() {
  if (find("#labelled").hidden) return;
  const route = find("#which").value;
  const found = await ask(`${route}&most=${labelledRows}`);
  if (route !== find("#which").value) return;
  find("#tools-problem").textContent = "";
  const rows = list(found, () => showLabelled(labelledRows + LABELLED_ROWS));
  find("#labelled-rows").replaceChildren(...(found.total ? rows : [paragraph("None yet.", "soft")]));
}

function showLabelled(most) {
  labelledRows = most;
  drawLabelled().catch(complain);
}

function drawFilter(view) {
  const before = find("#which").value;
  const options = [
    new Option("Every label, with those to check first", "api/labelled?"),
    new Option("The skipped rows", "api/skipped?"),
    ...view.classes.map(({ name }) => new Option(name, `api/labelled?${new URLSearchParams({ name })}`)),
  ];
  for (const option of options) option.selected = option.value === before;
  find("#which").replaceChildren(...options);
}

find("#search").onsubmit = event => {
  event.preventDefault();
  const query = find("#query").value.trim();
  searchFor(query ? { query, most: FOUND_ROWS } : null);
};
find("#like").onclick = () => page.row && searchFor({ row: page.row });
find("#which").onchange = () => showLabelled(LABELLED_ROWS);

watch(view => view.classes.map(entry => entry.name), drawFilter);
watch(view => [view.steps, view.slips, find("#labelled").hidden], () => showLabelled(labelledRows));
watch(view => view.steps, () => drawFound().catch(complain));
