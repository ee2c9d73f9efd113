// Alerts: how they look, acknowledging them, and the banner, sound or notification for a new critical one.

import { $, ask, callAddress, clock, isInView, make, reasonOf, reconcile, refresh, shorten } from "./parts.js";

const MARKS = { critical: "▲", warning: "◆", info: "●" };
const SIGNAL_EVERY_MS = 1000;
const DOUBLE_PRESS_MS = 400;
const PROBLEM_MS = 8000;
let problemTimer, audio;
let mayAcknowledge = true;
let known = null; // the ids of the critical alerts that need no signal

export function showProblem(text) {
  clearTimeout(problemTimer);
  $("#problem").textContent = text;
  problemTimer = setTimeout(() => ($("#problem").textContent = ""), PROBLEM_MS);
}

export function allowAcknowledging(allowed) {
  mayAcknowledge = allowed;
}

export function alertLabel({ severity, turn, message, rule, acknowledged }, text = rule) {
  const title = `${severity}, turn ${turn}: ${message}${acknowledged ? " (acknowledged)" : ""}`;
  const mark = acknowledged ? "✓" : (MARKS[severity] ?? "●");
  return make("span", { className: `alert ${acknowledged ? "acknowledged" : severity}`, title }, `${mark} ${text}`);
}

async function acknowledge({ id, acknowledged }) {
  try {
    await ask("/api/acknowledgements", { alert: id, acknowledged: !acknowledged });
    return true;
  } catch (error) {
    showProblem(`Not saved. ${reasonOf(error)}`);
    return false;
  }
}

// The other alerts of its list, beginning with those below it.
function itemsAfter(item) {
  const items = [...item.closest("tbody, #facts").querySelectorAll(".alerts li")];
  const place = items.indexOf(item);
  return [...items.slice(place + 1), ...items.slice(0, place)];
}

// The button rests for a moment, and keeps the focus, so that a double press neither undoes it nor takes the next alert.
async function press(item, button, { detail: clicks }) {
  if (clicks > 1 || button.ariaDisabled) return;
  const movesOn = clicks === 0 && !button.alert.acknowledged; // no clicks: it was a key
  const others = itemsAfter(item);
  button.ariaDisabled = "true";
  const rest = new Promise((resolve) => setTimeout(resolve, DOUBLE_PRESS_MS));
  const [isSaved] = await Promise.all([acknowledge(button.alert), rest]);
  button.ariaDisabled = null;
  dispatchEvent(new Event("changed"));
  if (!isSaved || !movesOn || document.activeElement !== button) return;
  const next = others.find((other) => other.isConnected && !other.item.acknowledged);
  if (next) next.querySelector("button").focus();
  else if (!isInView(button)) [...button.closest("tbody")?.querySelectorAll("a") ?? []].find(isInView)?.focus();
}

function newAlertItem() {
  const button = make("button", { type: "button", onclick: (event) => press(item, button, event) });
  button.onkeydown = (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // held down, it would take every alert
  };
  const item = make("li", {}, make("span"), make("small", { className: "age" }), button, make("q", { dir: "auto" }));
  item.append(make("small", { className: "caution" }));
  return item;
}

function age(seconds) {
  const hours = Math.floor(seconds / 3600);
  if (!hours) return clock(seconds);
  return hours < 48 ? `${hours} h` : `${Math.floor(hours / 24)} days`;
}

// In the order of their turns, so that a new alert does not take the place of one that is about to be clicked.
export function showAlerts(list, alerts) {
  const inOrder = alerts
    .map((alert) => ({ ...alert, key: alert.id }))
    .sort((a, b) => a.turn - b.turn || b.seconds - a.seconds);
  reconcile(list, inOrder, newAlertItem, (item, { seconds, words, ...alert }) => {
    const [label, since, button, quote, caution] = item.children;
    const action = alert.acknowledged ? "Undo" : "Acknowledge";
    refresh(label, alert, alertLabel);
    refresh(since, `${age(seconds)} ago`);
    refresh(quote, words);
    refresh(caution, alert.caution);
    button.disabled = !mayAcknowledge;
    if (button.ariaDisabled) return; // it offers to undo only once it would
    refresh(button, action);
    Object.assign(button, { alert, ariaLabel: `${action}: ${alert.rule}` });
  });
}

function chime() {
  audio ??= new AudioContext();
  if (audio.state === "suspended" && !navigator.userActivation?.hasBeenActive) {
    return showProblem("A critical alert has come. The browser plays its sound only once the page has been clicked.");
  }
  audio.resume();
  [880, 660, 880].forEach((frequency, beat) => {
    const start = audio.currentTime + 0.18 * beat;
    const tone = new OscillatorNode(audio, { frequency });
    tone.connect(new GainNode(audio, { gain: 0.2 })).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.15);
  });
}

// It holds no words of the call, since it may show on a locked screen.
function notify(alerts, go) {
  const [{ id, rule, call, session_id: name }] = alerts;
  const body = alerts.length > 1 ? `${name}, and ${alerts.length - 1} more critical alerts` : name;
  new Notification(`▲ ${rule}`, { body, tag: id }).onclick = () => {
    window.focus();
    go(callAddress(call));
  };
}

// The header is always on the screen, wherever the page is scrolled.
function showNewest(alerts) {
  refresh($("#newest-critical"), [alerts[0], alerts.length], ([alert, count]) => {
    if (!alert) return null;
    const text = `▲ ${shorten(alert.rule, 40)}: ${shorten(alert.session_id, 24)}`;
    return make("a", { href: callAddress(alert.call) }, text, count > 1 && ` (and ${count - 1} more)`);
  });
}

// Asks by itself, so that neither a search nor an open call hides an alert. Those already there make no signal.
async function signalNewAlerts(queue, go) {
  const isSignalling = Boolean($("#signal").value);
  const { alerts, trouble } = await ask(`/api/critical?${new URLSearchParams({ queue })}`);
  showNewest(alerts);
  if (!isSignalling || !$("#signal").value) return;
  if (trouble && !alerts.length) return; // a monitor that is starting has yet to read them
  const fresh = known ? alerts.filter(({ id }) => !known.has(id)) : [];
  known ??= new Set();
  for (const { id } of alerts) known.add(id);
  if (fresh.length) $("#signal").value === "sound" ? chime() : notify(fresh, go);
}

async function chooseSignal() {
  const choice = $("#signal");
  if (choice.value === "sound") chime();
  if (choice.value === "notification" && (await window.Notification?.requestPermission()) !== "granted") {
    choice.value = "";
    showProblem("The browser allows no notifications from this page. They need HTTPS or localhost, and your consent.");
  }
  localStorage.signal = choice.value;
}

export function watchForCritical(chosenQueue, go) {
  $("#signal").value = localStorage.signal ?? "";
  $("#signal").onchange = chooseSignal;
  let queue;
  async function look() {
    if (!$("#signal").value || queue !== chosenQueue()) known = null;
    queue = chosenQueue();
    await signalNewAlerts(queue, go).catch(() => {}); // the feed's status tells of a lost monitor
    setTimeout(look, SIGNAL_EVERY_MS);
  }
  look();
}
