// Draws all but the call's turns, from the server's view.

import { $, coloured, count, fill, make, nameOf } from "./elements.js";
import { NO_TOPIC } from "./segments.js";

export function heading({ call, sample, sampled, checked }) {
  if (!call) return;
  const reason = call.drawn ? `${sampled + 1} of ${sample} drawn at random` : "chosen for what it would teach";
  const why = call.checked ? `checked already, ${call.place + 1} of ${checked}` : reason;
  $("#name").textContent = call.id;
  $("#why").textContent = `${why} · ${count(call.turns.length, "turn")}`;
}

// It takes the call's place when the sample has just been completed, when no call is left, and at the end.
export function pause({ call, stopped, accuracy }, isPaused) {
  $("#pause").hidden = !isPaused;
  $("#call").hidden = isPaused;
  document.body.classList.toggle("paused", isPaused);
  const title = call ? "The random sample is complete" : "No call is left to check";
  $("#pause h1").textContent = stopped ? "The review has ended, and all is saved" : title;
  $("#result").textContent = accuracy
    ? `The machine had the right topic on ${percent(accuracy)} of turns (${interval(accuracy)}).`
    : "";
  $("#more").hidden = $("[data-command=goOn]").hidden = !call || stopped;
  $("[data-command=stop]").hidden = stopped;
}

export function topicList({ topics }) {
  const row = ({ name, number, calls, checked }) => {
    const key = make("kbd", {}, number <= 9 && String(number));
    const choose = make("button", { dir: "auto", data: { topic: name } }, key, nameOf(name));
    const item = coloured(make("li", {}, choose), name, topics);
    if (name === NO_TOPIC) return item;
    const rename = { title: "Rename or merge", ariaLabel: `Rename or merge ${name}`, data: { rename: name } };
    item.append(make("small", {}, `${checked} / ${calls.toLocaleString("en")}`), make("button", rename, "✎"));
    return item;
  };
  fill($("#topics"), [...topics, { name: NO_TOPIC, number: 0 }].map(row));
}

export function progress({ calls, checked, sample, sampled, call, canUndo }) {
  Object.assign($("progress"), { max: sample, value: sampled });
  const sampleState = sampled < sample ? `Random sample: ${sampled} of ${sample}.` : "The random sample is complete.";
  $("#progress").textContent = `${sampleState}\nChecked in all: ${checked} of ${count(calls, "call")}.`;
  $("[data-command=undo]").disabled = !canUndo;
  $("[data-command=list]").disabled = checked === 0;
  $("[data-command=back]").disabled = checked === 0 || call?.place === 0;
  $("[data-command=next]").disabled = !call || (call.drawn && call.place === null);
  $("[data-command=next] span").textContent = call?.place === null ? "Skip" : "Next";
}

// Rounding never makes the figure perfect, or its interval narrower.
const percent = ({ share }) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`;
const interval = ({ low, high }) => `95% interval ${Math.floor(100 * low)} to ${Math.ceil(100 * high)}%`;

export function estimate({ accuracy, sampled }) {
  $("#accuracy").hidden = $("#interval").hidden = !accuracy;
  if (!accuracy) {
    $("#basis").textContent = sampled
      ? "Not known: the file no longer has the tags that the sample was checked against. A larger --sample measures the present ones."
      : "It appears once you have checked a call.";
    return;
  }
  const { share, low, high, calls, turns } = accuracy;
  $("#accuracy b").textContent = percent(accuracy);
  $("#accuracy span").textContent = interval(accuracy);
  $("#basis").textContent = `Turns with the right topic, of ${count(turns, "turn")} in ${count(calls, "random call")}.`;
  for (const [name, value] of Object.entries({ share, low, high })) {
    $("#interval").style.setProperty(`--${name}`, `${100 * value}%`);
  }
}
