// The classes that autoseq proposes for a table that has none.

import { enterQueue } from "./answer.js";
import { ask, element, find, percent } from "./common.js";
import { act, page, watch } from "./state.js";
import { directionOf, paragraph } from "./words.js";

const DRAFT_MILLISECONDS = 300;

let drafting;
const form = find("#proposals");
const [list, problem] = form.children;
const [accept, dropAll] = form.querySelectorAll("button");

function proposal({ name, chosen_name: chosenName, share, description, examples }) {
  const keep = element("input", { type: "checkbox", checked: chosenName !== null, ariaLabel: `Keep ${name}` });
  const title = element("input", { value: chosenName ?? name, name, dir: "auto", autocomplete: "off", ariaLabel: `Name for ${name}` });
  return element("div", { className: "item" },
    element("div", { className: "buttons line" }, keep, title, element("span", { className: "soft small" }, `${percent(share)} of rows`)),
    paragraph(description, "small"),
    ...examples.map(text => element("p", { className: "soft small", dir: directionOf(text) }, `“${text}”`)));
}

const kept = () => [...list.querySelectorAll(":checked + input")].map(title => [title.name, title.value]);

function drawButton() {
  const { size } = new Set(kept().map(([proposed, name]) => (name.trim() || proposed).toLowerCase()));
  accept.textContent = size === 1 ? "Use this class" : `Use these ${size} classes`;
  accept.disabled = !kept().length;
}

function send(names) {
  clearTimeout(drafting);
  act(async () => {
    if (!page.view.proposals) return;
    await ask("api/accept", { names: Object.fromEntries(names) });
    await enterQueue("new");
  }, problem);
}

// Enter after a new name would accept the other proposals unread, so it goes to the next name.
list.onkeydown = event => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  event.stopPropagation();
  (event.target.closest(".item").nextElementSibling?.querySelector("[name]") ?? accept).focus();
};
// The server keeps the names and ticks, for an undo or a restart.
form.oninput = () => {
  drawButton();
  clearTimeout(drafting);
  drafting = setTimeout(() => ask("api/draft", { names: Object.fromEntries(kept()) }).catch(() => {}), DRAFT_MILLISECONDS);
};
form.onsubmit = event => {
  event.preventDefault();
  send(kept());
};
dropAll.onclick = () => send([]);

// Not drawn again for a draft, which the user may still be typing.
watch(({ proposals }) => [proposals?.status, proposals?.classes.map(({ name }) => name)], ({ proposals }) => {
  find("#proposing").hidden = !proposals;
  find("#proposals-status").textContent = proposals?.status ?? "";
  form.hidden = !proposals?.classes.length;
  list.replaceChildren(...(proposals?.classes ?? []).map(proposal));
  drawButton();
});
