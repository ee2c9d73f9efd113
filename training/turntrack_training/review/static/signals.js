// The review of signals: one turn at a time, and one key for each answer.

import { $, count, fill, make } from "./elements.js";
import { hasBeenSeen, load, noteShown, post, showStatus } from "./server.js";

const KEYS = { y: "yes", n: "no", s: "skip", u: "undo", g: "next", q: "stop" };
const WHY = { teach: "It is the most doubtful turn, so your answer teaches most.", check: "It is a match, drawn at random." };

let view;
let waiting = false;

async function send(decision) {
  if (waiting) return; // the key was pressed before its turn could be seen
  waiting = true;
  show(await post(decision, view));
  waiting = false;
}

function show(next) {
  if (view && next.version !== view.version) noteShown();
  showStatus(next, !view);
  view = next;
  const { step, stopped } = view;
  const signal = view.signals.find(({ name }) => name === step?.signal);
  const question = !stopped && view.question;
  document.body.classList.toggle("paused", !question);
  $("#call").hidden = !question;
  $("#pause").hidden = Boolean(question);
  if (question) drawQuestion(signal, question);
  else drawPause(stopped ? null : signal);
  $("#estimate").hidden = stopped || !signal;
  if (signal) drawEstimate(signal);
  fill($("#signals"), view.signals.map(listed));

  $("[data-action=skip]").hidden = !question || step.stage !== "teach";
  $("[data-action=undo]").disabled = !view.can_undo;
  $("[data-action=next]").hidden = !step;
  $("[data-action=next] span").textContent = step?.stage === "teach" ? "Go on to check it" : "Go on";
  if (question) $(".turn[aria-selected]").scrollIntoView({ block: "nearest" });
}

function drawQuestion(signal, { call, turns, asked }) {
  $("#name").textContent = signal.name;
  $("#why").textContent = `${WHY[view.step.stage]} From call ${call}.`;
  $("#examples").textContent = `As in ${signal.examples.map((example) => `“${example}”`).join(", ")}`;
  const lines = turns.map(({ speaker, text }, place) =>
    make(
      "div",
      { className: "turn", data: { speaker }, ariaSelected: place === asked ? "true" : null },
      make("span", { className: "speaker" }, speaker),
      make("span", { className: "text", dir: "auto" }, text),
    ),
  );
  fill($("#turns"), lines);
}

function drawPause(signal) {
  $("#pause h1").textContent = signal ? signal.name : view.stopped ? "The review has ended." : "That was the last signal.";
  $("#result").textContent = signal ? outcome(signal) : view.signals.map(({ name, trust }) => `${name}: ${trust}.`).join(" ");
}

function outcome({ matches, precision, trust }) {
  if (view.step.stage === "teach") return "No turn is left to ask about.";
  if (precision) return `By a random sample of ${count(precision.turns, "turn")}, it has ${trust}.`;
  if (!matches) return "No call has it, beyond its own examples. It stays unchecked.";
  return `It finds only ${count(matches, "turn")}, which is too few to measure it by. It stays unchecked.`;
}

function drawEstimate({ trust, precision, done }) {
  const { stage } = view.step;
  $("#trust").textContent = trust;
  $("#interval").hidden = !precision;
  for (const part of precision ? ["share", "low", "high"] : []) {
    $("#interval").style.setProperty(`--${part}`, `${100 * precision[part]}%`);
  }
  Object.assign($("progress"), { max: view.goals[stage], value: done[stage] });
  $("#progress").textContent =
    stage === "teach"
      ? `Teaching: ${done.teach} of ${view.goals.teach} answers.\n${done.check ? "A further answer calls for a new sample." : "A random sample then checks it."}`
      : `Checking: ${done.check} of ${view.goals.check} matches.`;
}

function listed({ name, trust }, place) {
  const data = { action: "open", place: 2 * place }; // each signal has two steps
  const ariaCurrent = name === view.step?.signal ? "true" : null;
  return make("li", {}, make("button", { data, ariaCurrent }, make("span", {}, name), make("small", {}, trust)));
}

addEventListener("click", ({ target }) => {
  const { action, place } = target.closest("[data-action]")?.dataset ?? {};
  if (action) send({ action, place: Number(place ?? 0) });
});
addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey, altKey }) => {
  const button = $(`[data-action=${KEYS[key.toLowerCase()] ?? "none"}]`);
  if (button?.checkVisibility() && !(repeat || ctrlKey || metaKey || altKey)) button.click();
});
show(await load());
