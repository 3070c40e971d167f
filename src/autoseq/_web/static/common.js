// Users' text only ever enters a page as text nodes.

export const find = selector => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A name such as lost_or_stolen_card may wrap between its words.
export function className(name) {
  const words = String(name).split(/(?<=[_/])/);
  return element("bdi", {}, ...words.flatMap(word => [word, element("wbr")]));
}

// Never rounds doubt up to certainty.
export function percent(share) {
  return share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export class NoAnswer extends Error {}

// Gives the server's JSON, or throws an error whose message is for the user.
// An `unwanted` signal drops the request, so that the server can stop working on it.
export async function ask(route, body, unwanted) {
  const seconds = 30, timeout = AbortSignal.timeout(1000 * seconds);
  const options = { signal: unwanted ? AbortSignal.any([timeout, unwanted]) : timeout };
  if (body !== undefined) {
    options.method = "POST";
    options.headers = { "Content-Type": "application/json" };
    options.body = JSON.stringify(body);
  }
  let response, text;
  try {
    response = await fetch(route, options);
    text = await response.text();
  } catch (error) {
    throw new NoAnswer(error.name === "TimeoutError"
      ? `autoseq has not answered in ${seconds} seconds. It may be busy, so try again.`
      : "autoseq has stopped, or cannot be reached. Start it again in the terminal.");
  }
  if (response.status === 413) throw new Error("That text is too long.");
  if (response.status >= 500 && response.status !== 503) throw new Error("autoseq failed. The terminal may say why.");
  if (!response.ok) throw new Error(JSON.parse(text).detail);
  return JSON.parse(text);
}
