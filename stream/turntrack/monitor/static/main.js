// Chooses the view by the address, and keeps asking the monitor for it.

import { oneCall } from "./call.js";
import { $, knownTopics, refresh } from "./parts.js";
import { wall } from "./wall.js";

const EVERY_MS = 300;
let view, timer, latest = 0, hasModel = false;

async function ask(address, options = {}) {
  const response = await fetch(address, { signal: AbortSignal.timeout(5000), ...options });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

function showFeed(trouble) {
  document.body.classList.toggle("stale", Boolean(trouble));
  refresh($("#feed"), trouble ? `▲ Feed is stale. ${trouble}.` : "● Live", String);
}

async function reload() {
  clearTimeout(timer);
  const request = ++latest;
  try {
    if (!hasModel) {
      const model = await ask("/api/model");
      knownTopics.splice(0, Infinity, ...model.topics);
      oneCall.setModel(model);
      $("#say").hidden = !model.demo;
      hasModel = true;
    }
    const answer = await ask(view.address());
    if (request !== latest) return;
    view.show(answer);
    showFeed(answer.trouble);
  } catch (error) {
    if (request !== latest) return;
    hasModel = false; // the monitor may come back with another bundle
    showFeed(error.status === 401 ? "The monitor wants a new token" : "The monitor does not answer; reconnecting");
  }
  timer = setTimeout(reload, EVERY_MS);
}

function route() {
  view = location.pathname.startsWith("/calls/") ? oneCall : wall;
  for (const each of [wall, oneCall]) each.element.hidden = each !== view;
  view.open();
  reload();
}

let wallAddress = "/";

function go(address) {
  if (view === wall) wallAddress = `/${location.search}`;
  history.pushState(null, "", address === "/" ? wallAddress : address);
  route();
}

const newCallName = () => `your-call-${Math.random().toString(36).slice(2, 6)}`;
let typedCall = newCallName();

async function send(fields) {
  const body = JSON.stringify({ session_id: typedCall, meta: { agent: "You", queue: "Typed" }, ...fields });
  try {
    const { call } = await ask("/api/events", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    $("#say output").value = "";
    if (call && location.pathname !== `/calls/${call}`) go(`/calls/${call}`);
    return true;
  } catch (error) {
    $("#say output").value = `Not sent: ${error.message}`;
    return false;
  }
}

$("#say").onsubmit = async (event) => {
  event.preventDefault();
  const { speaker, text } = event.target;
  const said = { speaker: speaker.value, text: text.value };
  text.value = "";
  speaker.selectedIndex = 1 - speaker.selectedIndex;
  if (!(await send(said))) [speaker.value, text.value] = [said.speaker, said.text];
};

$("#hang-up").onclick = async () => {
  if (await send({ type: "end" })) typedCall = newCallName();
};

$("#theme").onclick = () => {
  const scheme = localStorage.scheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  document.documentElement.style.colorScheme = localStorage.scheme = scheme === "dark" ? "light" : "dark";
};

document.onclick = (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
};

document.onkeydown = (event) => {
  if (event.key === "Escape" && view === oneCall) go("/");
  if (event.key === "/" && view === wall && !event.target.matches("input")) {
    event.preventDefault();
    $("#filters").search.focus();
  }
};

document.documentElement.style.colorScheme = localStorage.scheme ?? "";
window.onpopstate = route;
wall.listen(reload);
route();
