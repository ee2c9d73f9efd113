// Chooses the view by the address, and keeps asking the monitor for it.

import { allowAcknowledging, watchForCritical } from "./alerts.js";
import { oneCall, setCheckedSignals } from "./call.js";
import { storedCalls } from "./history.js";
import { NOTE_SIGNALS } from "./note.js";
import { $, ask, isComposing, knownTopics, make, refresh, wordsOf } from "./parts.js";
import { setChart } from "./path.js";
import { moveFocus } from "./rows.js";
import { listenForTyping, showTyping } from "./typing.js";
import { wall } from "./wall.js";

const EVERY_MS = 300;
const ENDED_EVERY_MS = 2000; // an ended call changes only by acknowledgements, and may be read from the store
const HISTORY_EVERY_MS = 1000;
const HISTORY_REST = 10; // times as long as the last search took, so that a large store does not keep the server busy
const WIDEST_TOPIC = 20; // letters of one word, past which its column grows no more
const root = document.documentElement;
let view, timer;
let latest = 0;
let model = null;

function showFeed(trouble) {
  document.body.classList.toggle("stale", Boolean(trouble));
  refresh($("#feed"), trouble ? `▲ Feed is stale. ${trouble}.` : "● Live");
}

async function loadModel() {
  model = await ask("/api/model");
  knownTopics.splice(0, Infinity, ...model.topics);
  const lengths = [...model.topics, "Unfamiliar"].flatMap(wordsOf).map((word) => word.length);
  root.style.setProperty("--topic-letters", Math.min(Math.max(...lengths), WIDEST_TOPIC));
  setChart(model);
  setCheckedSignals(model.checked);
  root.classList.toggle("unchecked-notes", NOTE_SIGNALS.some((name) => model.checked[name] === false));
  $("#say").hidden = !model.demo;
  $("nav").hidden = !model.history;
}

async function reload() {
  clearTimeout(timer);
  const request = ++latest;
  let pause = EVERY_MS;
  try {
    if (!model) await loadModel();
    const askedAt = performance.now();
    const answer = await ask(view.address());
    if (request !== latest) return;
    showFeed(answer.trouble);
    const notices = [...Object.values(answer.notices), ...model.warnings];
    refresh($("#notices"), notices, () => notices.map((notice) => make("p", {}, notice)));
    allowAcknowledging(!answer.notices.acknowledgements);
    showTyping(answer.call);
    view.show(answer);
    if (view === storedCalls) pause = Math.max(HISTORY_EVERY_MS, HISTORY_REST * (performance.now() - askedAt));
    if (answer.call?.ended && location.pathname.endsWith(answer.call.id)) pause = ENDED_EVERY_MS;
  } catch (error) {
    if (request !== latest) return;
    model = null; // the monitor may come back with another bundle
    const cause = error.status === 401 ? "wants a new token; reload to sign in" : "does not answer; reconnecting";
    const isExplained = [400, 501, 503].includes(error.status);
    showFeed(isExplained ? error.message.replace(/\.$/, "") : `The monitor ${cause}`);
  }
  timer = setTimeout(reload, pause);
}

// Every entry of the history holds the list's place, so that both Back and Escape lead there, even after a reload.
function route() {
  view = location.pathname.startsWith("/calls/") ? oneCall : location.pathname === "/history" ? storedCalls : wall;
  for (const each of [wall, storedCalls, oneCall]) each.element.hidden = each !== view;
  if (view === storedCalls) $("main").append(view.element);
  else storedCalls.element.remove(); // or its fields' names would be in the page twice
  for (const link of $("nav").children) link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  showTyping(null);
  view.open(history.state);
  reload();
}

function go(address, control = document.activeElement) {
  if (view.place) history.replaceState(view.place(control), "");
  history.pushState(address.startsWith("/calls/") ? history.state : null, "", address);
  route();
}

// From a call to the list that it was opened from.
function goBack() {
  const place = history.state ?? { address: "/", scroll: 0, key: null };
  history.pushState(place, "", place.address);
  route();
}

// Only the wall's queue is the one that a supervisor watches. History's is a part of a search.
function chosenQueue() {
  const { pathname, search } = view.place ? location : new URL(history.state?.address ?? "/", location.href);
  return (pathname === "/" && new URLSearchParams(search).get("queue")) || "";
}

$("#theme").onclick = () => {
  const scheme = localStorage.scheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.style.colorScheme = localStorage.scheme = scheme === "dark" ? "light" : "dark";
};

document.onclick = (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (view === oneCall && link.matches("#back, .brand")) goBack();
  else go(link.getAttribute("href"), link);
};

document.onkeydown = (event) => {
  if (isComposing(event)) return;
  if (view.place) moveFocus(event, view.element);
  if (event.key === "Escape" && view === oneCall) goBack();
  if (event.key === "/" && view.place && !event.target.matches("input")) {
    event.preventDefault();
    view.element.querySelector("[type=search]").focus();
  }
};

document.onscrollend = () => {
  if (view.place) history.replaceState({ ...view.place(), key: history.state?.key }, "");
};

// What has the focus is scrolled clear of the bars at the top and the bottom, however they wrap.
// The page's own scroll-padding would hide the bars' controls too, and each key typed there would scroll.
const bars = new ResizeObserver(() => {
  root.style.setProperty("--bars", `${$("header").offsetHeight + 12}px 0 ${$("#say").offsetHeight + 12}px`);
});
for (const bar of [$("header"), $("#say")]) bars.observe(bar);

root.style.colorScheme = localStorage.scheme ?? "";
history.scrollRestoration = "manual";
window.onpopstate = route;
window.addEventListener("changed", reload);
for (const list of [wall, storedCalls]) list.listen(reload);
listenForTyping(go);
route();
watchForCritical(chosenQueue, go);
