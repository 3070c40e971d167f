// Adding, renaming, describing, merging, splitting and removing classes.

import { enterQueue } from "./answer.js";
import { ask, counted, find } from "./common.js";
import { followRename } from "./draft.js";
import { act, askAbout, moveTo, page, watch } from "./state.js";

// By class name. Each is kept from one drawing to the next, with whatever is typed in it.
const editors = new Map();

function onSubmit(form, problem, work) {
  form.onsubmit = event => {
    event.preventDefault();
    act(async () => {
      await work();
      moveTo(await askAbout(page.row));
    }, problem);
  };
}

class Editor {
  constructor(name) {
    this.name = name;
    this.description = "";
    this.element = find("#class-row").content.firstElementChild.cloneNode(true);
    const [editing, splitting, removing, problem] = this.element.children;
    Object.assign(this, { editing, splitting, removing, controls: editing.elements });
    this.controls.title.value = name;
    const labels = { title: "Name of", description: "Description of", split: "Split", remove: "Remove" };
    for (const [control, words] of Object.entries(labels)) this.controls[control].ariaLabel = `${words} ${name}`;

    editing.oninput = () => this.drawButton();
    this.controls.split.onclick = () => this.toggle(splitting, removing);
    this.controls.remove.onclick = () => this.toggle(removing, splitting);
    onSubmit(editing, problem, () => this.save());
    onSubmit(removing, problem, () => ask("api/remove", { name }));
    onSubmit(splitting, problem, async () => {
      if (splitting.hidden) return;
      await ask("api/split", { name, to: splitting.elements.title.value });
      splitting.reset();
      splitting.hidden = true;
      await enterQueue("split");
    });
  }

  toggle(form, other) {
    form.hidden = !form.hidden;
    other.hidden = true;
    form.elements.title?.focus();
  }

  async save() {
    const { name, controls: { title, description } } = this;
    if (!editors.has(name)) return;
    if (description.value !== this.description) await ask("api/describe", { name, description: description.value });
    if (title.value !== name) followRename(name, (await ask("api/rename", { name, to: title.value })).name);
  }

  drawButton() {
    const { title, description, change } = this.controls;
    const typed = title.value.trim().toLowerCase();
    const merges = page.view.classes.some(entry => entry.name !== this.name && entry.name.toLowerCase() === typed);
    change.textContent = title.value === this.name ? "Save" : merges ? "Merge" : "Rename";
    change.hidden = title.value === this.name && description.value.trim() === this.description;
  }

  draw({ description, rows }, isFixed) {
    const { controls } = this;
    if (controls.description.value === this.description) controls.description.value = description;
    this.description = description;
    controls.title.readOnly = controls.remove.hidden = isFixed;
    controls.split.hidden = isFixed || !rows;
    this.editing.querySelector("span").textContent = counted(rows, "row");
    this.removing.firstElementChild.textContent = rows
      ? `${counted(rows, "row")} will lose the label “${this.name}”.`
      : `No row is labelled “${this.name}”.`;
    this.drawButton();
  }
}

function drawEditors(view) {
  const list = find("#class-rows");
  for (const [name, editor] of editors) {
    if (view.classes.some(entry => entry.name === name)) continue;
    editor.element.remove();
    editors.delete(name);
  }
  view.classes.forEach((entry, index) => {
    if (!editors.has(entry.name)) editors.set(entry.name, new Editor(entry.name));
    const editor = editors.get(entry.name);
    if (list.children[index] !== editor.element) list.insertBefore(editor.element, list.children[index] ?? null);
    editor.draw(entry, view.has_fixed_classes);
  });
  find("#adding").hidden = view.has_fixed_classes;
}

onSubmit(find("#adding"), find("#adding .caution"), async () => {
  for (const name of find("#added").value.split(";").filter(part => part.trim())) await ask("api/add", { name });
  find("#adding").reset();
});

watch(view => view.classes, drawEditors);
