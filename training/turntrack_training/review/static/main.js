// Turns keys and clicks into decisions, and sends them one at a time. A correction shows while it is being saved.

import * as call from "./call.js";
import { isAsking } from "./dialogs.js";
import * as draw from "./draw.js";
import { $ } from "./elements.js";
import { askCall, askName, askTopic } from "./questions.js";
import { NO_TOPIC, joinAbove, segmentAt, setTopic, split, startEarlier, startLater } from "./segments.js";
import { hasBeenSeen, load, noteShown, post, showRefusal, showStatus } from "./server.js";

let view; // the server's last word
let isPaused = false;
const unsent = [];

function show(next, pausing = false) {
  const pauses = pausing || !next.call || next.stopped;
  if (view && (next.call?.id !== view.call?.id || pauses !== isPaused)) noteShown();
  showStatus(next, !view);
  [view, isPaused] = [next, pauses];
  draw.topicList(view);
  draw.progress(view);
  draw.estimate(view);
  draw.heading(view);
  draw.pause(view, isPaused);
  call.show(view);
  call.keepCursorInView();
  focus();
}

// So that the next Enter accepts the call, and does not press a button again.
function focus() {
  if (!isAsking()) $(isPaused ? "#pause" : "#segments").focus();
}

async function send(decision) {
  if (unsent.push(decision) > 1) return;
  let reply = view;
  do {
    reply = await post(unsent[0], reply);
    unsent.shift();
  } while (unsent.length && !reply.refusal);
  unsent.length = 0; // what followed a refusal was decided on tags that never held
  const completesSample = view.sampled < view.sample && reply.sampled === reply.sample;
  show(reply, completesSample || (isPaused && Boolean(reply.refusal)));
}

function correct(tags, turn) {
  const isChange = tags.some((tag, place) => tag !== call.tags[place]);
  call.retag(tags, turn);
  if (isChange) send({ action: "retag", tags });
}

// The changed turns may join their neighbours, but stay a segment on the page, so that another key changes them alone.
function assign(topic, change = setTopic) {
  const segment = call.segment();
  const tags = change(call.tags, segment, topic, call.cursor);
  const beginsAt = (someTags, turn) => turn < someTags.length && segmentAt(someTags, turn).start === turn;
  for (const edge of [segment.start, segment.end]) {
    if (beginsAt(call.tags, edge) && !beginsAt(tags, edge)) call.seams.add(edge);
  }
  correct(tags);
}

function join() {
  const segment = call.segment();
  call.seams.delete(segment.start);
  correct(joinAbove(call.tags, segment));
}

function moveStart(change, by) {
  const segment = segmentAt(call.tags, call.cursor);
  const tags = change(call.tags, segment);
  if (tags === call.tags) return;
  call.seams.delete(segment.start);
  correct(tags, segment.start + by);
}

// With those of the call, which may be too new for the server's list.
function topicNames() {
  const inCall = call.tags.filter((tag) => tag !== NO_TOPIC).map((tag) => tag.slice(2));
  return [...new Set([...view.topics.map(({ name }) => name), ...inCall, NO_TOPIC])];
}

function rename(old, merging = false) {
  if (old === NO_TOPIC) return showRefusal("these turns have no topic to rename");
  const topic = view.topics.find(({ name }) => name === old) ?? { name: old, calls: 1 };
  askName(topic, topicNames(), merging, (name) => send({ action: "rename", old, new: name }));
}

const onceSeen = (command) => () => hasBeenSeen() && command();

const ON_A_CALL = {
  accept: onceSeen(() => send({ action: "accept" })),
  next: () => send({ action: view.call.place === null ? "skip" : "forward" }),
  up: () => call.step(-1),
  down: () => call.step(1),
  left: () => call.moveTo(segmentAt(call.tags, Math.max(call.cursor - 1, 0), call.seams).start),
  right: () => call.moveTo(call.segment().end),
  pageUp: () => call.scroll(-1),
  pageDown: () => call.scroll(1),
  unfold: call.unfoldAround,
  unfoldAll: () => call.unfold(),
  topic: () => askTopic("The topic of this segment", topicNames(), assign),
  split: () => askTopic("The topic from this turn on", topicNames(), (topic) => assign(topic, split)),
  join,
  earlier: () => moveStart(startEarlier, -1),
  later: () => moveStart(startLater, 1),
  rename: () => rename(call.segment().topic),
  merge: () => rename(call.segment().topic, true),
};
const IN_A_PAUSE = {
  goOn: onceSeen(() => show(view)),
  stop: onceSeen(() => send({ action: "stop" })),
};
const ALWAYS = {
  undo: () => send({ action: "undo" }),
  back: () => send({ action: "back" }),
  list: () => askCall(view.checkedCalls, (place) => send({ action: "open", place })),
};
const KEYS = {
  ...{ enter: "accept", n: "next", p: "back", c: "list", u: "undo", "ctrl+z": "undo" },
  ...{ arrowup: "up", arrowdown: "down", arrowleft: "left", arrowright: "right" },
  ...{ " ": "pageDown", "shift+ ": "pageUp", o: "unfold", a: "unfoldAll", g: "goOn", q: "stop" },
  ...{ t: "topic", s: "split", j: "join", r: "rename", m: "merge" },
  ...{ "shift+arrowup": "earlier", "shift+arrowdown": "later" },
};

// While the call on the screen is about to be replaced, a key would decide about one that nobody has seen.
const isSettled = () => view && !isPaused && unsent.every(({ action }) => action === "retag");

function run(command) {
  if (!view || view.stopped) return;
  if (command in ALWAYS) ALWAYS[command]();
  else if (isPaused) IN_A_PAUSE[command]?.();
  else if (isSettled()) ON_A_CALL[command]?.();
}

document.addEventListener("keydown", (event) => {
  const pressesButton = ["Enter", " "].includes(event.key) && event.target.matches("button");
  if (isAsking() || event.altKey || pressesButton) return;
  call.keepCursorInView(); // the news of a scroll comes only with the next frame
  const shifted = event.shiftKey && (event.key.startsWith("Arrow") || event.key === " ");
  const key = (event.ctrlKey || event.metaKey ? "ctrl+" : shifted ? "shift+" : "") + event.key.toLowerCase();
  if (key in KEYS) {
    event.preventDefault();
    if (!event.repeat || /arrow| /.test(key)) run(KEYS[key]); // a key that is held down accepts one call
  } else if (/^\d$/.test(key) && isSettled()) {
    const topic = key === "0" ? NO_TOPIC : view.topics.find(({ number }) => number === Number(key))?.name;
    if (topic) assign(topic);
  }
});

document.addEventListener("click", (event) => {
  const data = event.target.closest("button, .turn, .segment")?.dataset;
  if (!data) return;
  focus();
  if (data.command) run(data.command);
  else if (data.turn) call.moveTo(Number(data.turn));
  else if (data.fold) call.unfold(Number(data.fold), Number(data.end));
  else if (data.start) call.select(Number(data.start));
  else if (data.rename) rename(data.rename);
  else if (isSettled()) assign(data.topic);
});

// A correction that is still waiting its turn would be lost.
addEventListener("beforeunload", (event) => unsent.length > 1 && event.preventDefault());

show(await load());
