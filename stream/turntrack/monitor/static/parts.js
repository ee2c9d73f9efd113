// Pieces that every view uses. Text only ever goes in as text nodes.

export const $ = (selector) => document.querySelector(selector);

export async function ask(address, sent, options = {}) {
  const post = sent && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(sent) };
  const response = await fetch(address, { signal: AbortSignal.timeout(5000), ...post, ...options });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

export const reasonOf = (error) => (error.status ? error.message : "The monitor does not answer.");

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

// Redraws an element only when what it shows has changed, so that focus and selected text survive.
export function refresh(element, value, draw = (text) => text) {
  const shown = JSON.stringify(value);
  if (element.shown === shown) return;
  element.shown = shown;
  element.replaceChildren(...[draw(value)].flat().filter(Boolean));
}

// Keeps one child for each item's `key`, in the items' order. If the focused child goes, a neighbour gets the focus.
export function reconcile(parent, items, create, update) {
  const focused = document.activeElement;
  const focusedPlace = [...parent.children].findIndex((child) => child.contains(focused));
  const wanted = new Set(items.map((item) => item.key));
  const kept = new Map();
  for (const child of [...parent.children]) {
    if (wanted.has(child.item.key)) kept.set(child.item.key, child);
    else child.remove();
  }
  let place = parent.firstElementChild;
  for (const item of items) {
    const child = Object.assign(kept.get(item.key) ?? create(item), { item });
    update(child, item);
    if (child === place) place = place.nextElementSibling;
    else parent.insertBefore(child, place);
  }
  if (focusedPlace < 0 || focused === document.activeElement) return;
  const neighbour = parent.children[focusedPlace] ?? parent.lastElementChild;
  const heir = neighbour?.querySelector("a") ?? neighbour ?? $("main > :not([hidden]) h1");
  (focused.isConnected ? focused : heir).focus({ preventScroll: true });
}

// Whether all of the element shows between the bars at the top and the bottom.
export function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top >= $("header").offsetHeight && bottom <= innerHeight - $("#say").offsetHeight;
}

// An input method takes Escape and the arrows for itself. Safari ends the composition first, and marks the key.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export const isTicked = (given) => given !== null && !/^(false|0|off|no)$/i.test(given);

export function clock(seconds) {
  if (seconds === null) return "";
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export const dateAndTime = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// Cuts the middle, since long names tend to differ at their ends.
export function shorten(text, most = 120) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most / 2).join("")}…${letters.slice(-most / 2).join("")}` : text;
}

// Of the pieces of a searched text, every second one is a match.
export const withMarks = (pieces) => pieces.map((piece, index) => (index % 2 ? make("mark", {}, piece) : piece));

export function callAddress(id, details = {}) {
  const path = `/calls/${encodeURIComponent(id)}`;
  const query = new URLSearchParams(Object.entries(details).filter(([, value]) => value));
  return query.size ? `${path}?${query}` : path;
}

export const knownTopics = [];

// An ended call's last topic is its goodbye.
export const subjectOf = (call) => (call.ended ? call.main_subject : call.topic);

// Where a topic's name may break: before each of these pieces.
export const wordsOf = (topic) => topic.split(/(?<=[\s_-])/);

export function topicLabel(topic, tag = "span") {
  const name = wordsOf(topic ?? "no topic").flatMap((word, place) => (place ? [make("wbr"), word] : word));
  const label = make(tag, { className: "topic" }, make("span", {}, ...name));
  if (topic === "Unfamiliar") {
    label.classList.add("unfamiliar");
    label.title = "The subject is none that the model was trained on";
    return label;
  }
  if (topic && !knownTopics.includes(topic)) knownTopics.push(topic);
  // Hues go round the wheel, and neighbours differ in strength too.
  const place = knownTopics.indexOf(topic);
  label.style.setProperty("--hue", topic ? (360 * place) / knownTopics.length + 200 : 0);
  label.style.setProperty("--chroma", topic ? [0.11, 0.05][place % 2] : 0);
  return label;
}
