// Pieces that both views use. Text only ever goes in as text nodes.

export const $ = (selector) => document.querySelector(selector);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

// Redraws an element only when what it shows has changed, so that focus and selected text survive.
export function refresh(element, value, draw) {
  const shown = JSON.stringify(value);
  if (element.shown === shown) return;
  element.shown = shown;
  element.replaceChildren(...[draw(value)].flat().filter(Boolean));
}

// Keeps one child for each item, in the items' order.
export function reconcile(parent, items, key, create, update) {
  const focused = document.activeElement;
  const wanted = new Set(items.map(key));
  const kept = new Map();
  for (const child of [...parent.children]) wanted.has(child.key) ? kept.set(child.key, child) : child.remove();
  let place = parent.firstElementChild;
  items.forEach((item, index) => {
    const child = kept.get(key(item)) ?? Object.assign(create(item), { key: key(item) });
    update(child, item, index);
    if (child === place) place = place.nextElementSibling;
    else parent.insertBefore(child, place);
  });
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
}

export function clock(seconds) {
  if (seconds === null) return "";
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export const knownTopics = [];

export function topicLabel(topic, tag = "span") {
  const label = make(tag, { className: "topic" }, topic ?? "no topic");
  if (topic && !knownTopics.includes(topic)) knownTopics.push(topic);
  // Hues go round the wheel, and neighbours differ in strength too.
  const place = knownTopics.indexOf(topic);
  label.style.setProperty("--hue", (360 * place) / knownTopics.length + 200);
  label.style.setProperty("--chroma", topic ? [0.11, 0.05][place % 2] : 0);
  return label;
}

const MARKS = { critical: "▲", warning: "◆", info: "●" };

export function alertLabel(alert, text = alert.rule) {
  const title = `${alert.severity}, turn ${alert.turn}: ${alert.message}`;
  return make("span", { className: `alert ${alert.severity}`, title }, `${MARKS[alert.severity] ?? "●"} ${text}`);
}
