import "./answer.js";
import "./classes.js";
import { find } from "./common.js";
import { returnFocus } from "./focus.js";
import "./keys.js";
import "./lists.js";
import "./progress.js";
import "./proposals.js";
import { keepPolling, redraw } from "./state.js";

const tabs = [...find("#tabs").children];
for (const tab of tabs) {
  tab.onclick = () => {
    for (const other of tabs) {
      other.ariaExpanded = String(other === tab);
      find(`#${other.getAttribute("aria-controls")}`).hidden = other !== tab;
    }
    redraw();
  };
}

await keepPolling();
returnFocus();
