import { ask, className, element, find, percent } from "./common.js";

const SHOWN_CLASSES = 10;
// Below this confidence, an answer is offered as a guess.
const FAIRLY_SURE = 0.7;
// Aborted by every edit and every question, so that work on an old text stops.
let asking = new AbortController();
// The text boxes, and the names of the model's fields that they were made for.
let boxes = [], fields;

function clear() {
  asking.abort();
  asking = new AbortController();
  for (const part of ["problem", "waiting", "answer", "sureness", "warnings", "reasons", "classes"]) {
    find(`#${part}`).replaceChildren();
  }
}

// Another model may be served since the page was opened, so every question asks again.
async function currentModel() {
  const info = await ask("info");
  find("#about").replaceChildren(info.estimate_in_words);
  if (JSON.stringify(info.fields) !== fields) {
    fields = JSON.stringify(info.fields);
    boxes = info.fields.map((name, index) => element("textarea", {
      id: `field-${index}`, dir: "auto", oninput: clear, value: boxes[index]?.value ?? "",
    }));
    find("#fields").replaceChildren(...boxes.map((box, index) =>
      element("p", {}, element("label", { htmlFor: box.id }, info.fields[index]), box)));
  }
  return info;
}

function onScale(value, [low, high]) {
  const decimals = 2 - Math.floor(Math.log10(high - low));
  return value.toLocaleString("en", { maximumFractionDigits: Math.min(20, Math.max(0, decimals)) });
}

function inWords(label, info) {
  if (Array.isArray(label)) {
    return label.length ? label.flatMap(name => ["; ", className(name)]).slice(1) : ["No label applies"];
  }
  return [info.range && typeof label === "number" ? onScale(label, info.range) : className(label)];
}

// The line in large type, and the one below it.
function verdict(answer, info) {
  if (answer.prediction === null) return [["No answer"], []];
  const named = inWords(answer.prediction, info);
  if (answer.unfamiliar && info.other === null) {
    return [["Not sure"], ["Its nearest answer is: ", ...named]];
  }
  if (info.range) {
    const [low, high] = info.range.map(end => onScale(end, info.range));
    return [named, [`On a scale from ${low} to ${high}.`]];
  }
  if (answer.confidence === null) return [named, ["This text is unlike every class."]];
  if (info.multi_label) return [named, ["Each label is judged by itself. This is how likely each one is:"]];
  if (answer.confidence >= FAIRLY_SURE) return [named, [`It is ${percent(answer.confidence)} sure.`]];
  return [["Not sure"], ["Its best guess is ", ...named, `, at ${percent(answer.confidence)}.`]];
}

function show(answer, info) {
  const [large, small] = verdict(answer, info);
  find("#answer").append(...large);
  find("#sureness").append(...small);
  for (const warning of answer.warnings) {
    find("#warnings").append(element("p", { className: "caution" }, warning));
  }
  // The probabilities say nothing about a text unlike those that the model learnt from.
  if (answer.unfamiliar) return;
  const ranked = Object.entries(answer.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
  for (const [name, share] of ranked.slice(0, SHOWN_CLASSES)) {
    const figure = element("td", { className: "number" }, percent(share));
    find("#classes").append(element("tr", {}, element("td", {}, className(name)), figure));
  }
}

function showReasons(reasons, info) {
  const line = (...parts) => find("#reasons").append(element("p", {}, ...parts));
  if (!reasons.key_words.length) {
    line("No single word decided it.");
  } else {
    const words = reasons.key_words.map(word => element("bdi", { className: "tag" }, word));
    line("The words that decided:", ...words.flatMap(word => [" ", word]));
  }
  if (reasons.similar_label === null) return;
  const text = reasons.similar_text ? [": ", element("bdi", { className: "soft" }, reasons.similar_text)] : ["."];
  line("The most similar labelled row has the label ", element("b", {}, ...inWords(reasons.similar_label, info)), ...text);
}

async function predict(signal) {
  const info = await currentModel();
  signal.throwIfAborted();
  const blank = boxes.filter(box => !box.value.trim());
  if (info.joined ? blank.length === boxes.length : blank.length) {
    blank[0].focus();
    throw new Error(blank.length < boxes.length ? "Fill in every box." : "Type a text first.");
  }
  const question = { text: boxes.map(box => box.value) };
  const answer = await ask("predict", question, signal);
  show(answer, info);
  if (answer.prediction === null || answer.unfamiliar) return;
  find("#waiting").replaceChildren();
  find("#reasons").append(element("p", { className: "soft" }, "Looking for the reasons…"));
  try {
    const reasons = await ask("explain", question, signal);
    find("#reasons").replaceChildren();
    showReasons(reasons, info);
  } catch (error) {
    // The answer stands without its reasons, which a long text or a busy server may not get.
    if (!signal.aborted) find("#reasons").replaceChildren(element("p", { className: "soft" }, error.message));
  }
}

find("form").onsubmit = async event => {
  event.preventDefault();
  clear();
  const { signal } = asking;
  find("#waiting").append("Reading…");
  try {
    await predict(signal);
  } catch (error) {
    if (!signal.aborted) find("#problem").append(error.message);
  }
  if (!signal.aborted) find("#waiting").replaceChildren();
};

try {
  await currentModel();
  find("button").disabled = false;
} catch (error) {
  find("#problem").append(error.message);
}
