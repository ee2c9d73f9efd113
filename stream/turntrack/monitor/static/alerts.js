// Alerts: how they look, acknowledging them, and the sound or notification for a new critical one.

import { $, ask, callAddress, clock, make, reasonOf, reconcile, refresh, shorten } from "./parts.js";

const MARKS = { critical: "▲", warning: "◆", info: "●" };
const SIGNAL_EVERY_MS = 1000;
const PROBLEM_MS = 8000;
let problemTimer, audio;
let mayAcknowledge = true;
let known = null; // the ids of the critical alerts that need no signal

function showProblem(text) {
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
  } catch (error) {
    showProblem(`Not saved. ${reasonOf(error)}`);
  }
}

function newAlertItem() {
  const button = make("button", { type: "button", onclick: () => acknowledge(item.item) });
  const item = make("li", {}, make("span"), make("small", { className: "age" }), button, make("q", { dir: "auto" }));
  return item;
}

// In the order of their turns, so that a new alert does not take the place of one that is about to be clicked.
export function showAlerts(list, alerts) {
  const inOrder = alerts
    .map((alert) => ({ ...alert, key: alert.id }))
    .sort((a, b) => a.turn - b.turn || b.seconds - a.seconds);
  reconcile(list, inOrder, newAlertItem, (item, { seconds, words, ...alert }) => {
    const [label, age, button, quote] = item.children;
    const action = alert.acknowledged ? "Undo" : "Acknowledge";
    refresh(label, alert, alertLabel);
    refresh(age, `${clock(seconds)} ago`);
    refresh(quote, words && shorten(words, 140));
    refresh(button, action);
    button.ariaLabel = `${action}: ${alert.rule}`;
    button.disabled = !mayAcknowledge;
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

// Asks by itself, so that neither a search nor an open call hides an alert. Those already there make no signal.
async function signalNewAlerts(queue, go) {
  const { alerts, trouble } = await ask(`/api/critical?${new URLSearchParams({ queue })}`);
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
    if ($("#signal").value) await signalNewAlerts(queue, go).catch(() => {}); // the banner tells of a lost monitor
    setTimeout(look, SIGNAL_EVERY_MS);
  }
  look();
}
