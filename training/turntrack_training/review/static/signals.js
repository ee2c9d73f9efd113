// The review of signals: one turn at a time, and one key for each answer.

import { $, fill, make } from "./elements.js";
import { hasBeenSeen, load, noteShown, post, showStatus } from "./server.js";

const KEYS = { y: "yes", n: "no", s: "skip", u: "undo", g: "next", t: "teach", d: "draw", q: "stop" };
const ABOUT_WHAT_IS_SHOWN = ["yes", "no", "skip", "next", "teach", "draw"];
const WHY = {
  common: "Many turns have nearly these words, so your answer counts for all of them.",
  doubtful: "It is the most doubtful turn, so your answer teaches most.",
  match: "It is a match, drawn at random.",
  unmatched: "It did not match, and was drawn at random.",
};
const STAGES = {
  teach: { title: "Step 1 of 3, teaching", next: "Go on to precision" },
  precision: { title: "Step 2 of 3, precision", next: "Go on to recall" },
  recall: { title: "Step 3 of 3, recall", next: "Go on to the result" },
  result: { next: "Go on to the next signal" },
};

let view;
let waiting = false;

async function send(decision) {
  if (waiting || (ABOUT_WHAT_IS_SHOWN.includes(decision.action) && !hasBeenSeen())) return;
  waiting = true;
  show(await post(decision, view));
  waiting = false;
}

function show(next) {
  if (view && next.version !== view.version) noteShown();
  showStatus(next, !view);
  view = next;
  const signal = !view.stopped && view.signals.find(({ name }) => name === view.name);
  const question = signal && view.question;
  document.body.classList.toggle("paused", !question);
  $("#call").hidden = !question;
  $("#pause").hidden = Boolean(question);
  if (question) drawQuestion(question);
  else drawResult(signal);
  $("#estimate").hidden = !signal;
  if (signal) drawEstimate(signal);
  fill($("#signals"), view.signals.map(listed));

  $("[data-action=skip]").hidden = view.stage !== "teach";
  $("[data-action=undo]").disabled = !view.canUndo;
  $("[data-action=next]").hidden = !signal;
  $("[data-action=next] span").textContent = STAGES[view.stage].next;
  keepAskedInView();
}

const keepAskedInView = () => $(".turn[aria-selected]")?.scrollIntoView({ block: "nearest" });

function drawQuestion({ call, turns, asked, why }) {
  $("#name").textContent = view.name;
  $("#why").textContent = `${WHY[why]} From call ${call}.`;
  $("#examples").textContent = view.examples.length ? `As in ${view.examples.map((text) => `“${text}”`).join(", ")}` : "";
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

function drawResult(signal) {
  $("#pause h1").textContent = signal ? signal.name : view.stopped ? "The review has ended" : "No signal is left to check";
  const lines = signal ? view.result : view.signals.map(({ name, trust }) => `${name}: ${trust}`);
  fill($("#result"), lines.map((line) => make("p", {}, line)));
  $("[data-action=teach]").hidden = !signal;
  $("[data-action=draw]").hidden = !signal || !view.hasSample;
}

function drawEstimate(signal) {
  for (const kind of ["precision", "recall"]) {
    const [figure, bar, measured] = [$(`#${kind} p`), $(`#${kind} .interval`), signal[kind]];
    figure.textContent = measured ? `${Math.round(100 * measured.share)}%` : "not measured";
    bar.hidden = !measured;
    for (const part of measured ? ["share", "low", "high"] : []) bar.style.setProperty(`--${part}`, `${100 * measured[part]}%`);
  }
  const [value, max] = view.progress ?? [1, 1];
  Object.assign($("progress"), { value, max });
  $("#progress").textContent = view.progress ? `${STAGES[view.stage].title}: ${value} of ${max} answers.` : "";
  $("progress").hidden = !view.progress;
}

function listed({ name, trust }) {
  const properties = { data: { action: "open", name }, ariaCurrent: name === view.name ? "true" : null };
  return make("li", {}, make("button", properties, make("span", {}, name), make("small", {}, trust)));
}

addEventListener("resize", keepAskedInView);
addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (button) send({ ...button.dataset });
});
addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey, altKey }) => {
  const button = $(`[data-action=${KEYS[key.toLowerCase()] ?? "none"}]`);
  if (button?.checkVisibility() && !(repeat || ctrlKey || metaKey || altKey)) button.click();
});
show(await load());
