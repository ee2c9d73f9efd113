// One call: its transcript beside the flow chart.

import { $, alertLabel, clock, make, reconcile, refresh, topicLabel } from "./parts.js";

const SVG = "http://www.w3.org/2000/svg";
let stateNames = [];

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function facts(call) {
  const state = call.state && `${call.state} (${clock(call.state_seconds)})`;
  return [
    ["Status", call.ended ? `ended${call.ended === "idle" ? " after silence" : ""}` : "live"],
    ["Agent", call.agent],
    ["Queue", call.queue],
    ["Length", clock(call.seconds)],
    ["Topic", call.topic && topicLabel(call.topic)],
    ["State", state],
    ["Likely next", !call.ended && call.next],
    ["Alerts", call.alerts.length && make("span", {}, ...call.alerts.map((alert) => alertLabel(alert)))],
  ].map(([name, value]) => value && make("div", {}, make("dt", {}, name), make("dd", {}, value)));
}

function turn([line, opens, first, alerts]) {
  const notes = [line.turn, line.speaker, line.name, line.out_of_order ? "came out of order" : null];
  const label = make("small", {}, notes.filter((note) => note !== null).join(" · "));
  const words = make("span", { dir: "auto" }, line.text ?? "(text is not sent)");
  return [
    first && line.turn > 0 && make("small", {}, "Earlier turns are not shown."),
    opens && make("h3", {}, topicLabel(line.topic)),
    make("p", { className: line.speaker === "agent" ? "said agent" : "said" }, label, words),
    ...alerts.map((alert) => alertLabel(alert, alert.message)),
  ];
}

function showTranscript(call) {
  const list = $("#transcript");
  const following = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
  reconcile(list, call.lines, (line) => `${call.id} ${line.turn}`, () => make("li"), (item, line, index) => {
    const opens = line.tag !== null && line.segment !== call.lines[index - 1]?.segment;
    refresh(item, [line, opens, index === 0, call.alerts.filter((alert) => alert.turn === line.turn)], turn);
  });
  if (following) list.scrollTop = list.scrollHeight;
}

function showPath(call) {
  const chart = $("#chart svg");
  if (!chart) return;
  // A worker with another bundle has other states, which this chart cannot show.
  const lines = call.lines.filter((line) => line.state !== null && stateNames[line.state] === line.name);
  const start = lines[0]?.turn === 0 ? [stateNames.length] : [];
  const path = [...start, ...lines.map((line) => line.state), ...(call.ended ? [stateNames.length + 1] : [])];
  if (chart.shown === (chart.shown = `${call.id} ${path}`)) return;

  for (const added of chart.querySelectorAll("line, .badge")) added.remove();
  for (const part of chart.querySelectorAll("g")) part.classList.remove("visited", "current", "taken");
  const node = (state) => chart.querySelector(`[data-state="${state}"]`);
  const centre = (state) => node(state).transform.baseVal[0].matrix;
  path.forEach((state, index) => {
    node(state).classList.add("visited");
    node(state).classList.toggle("current", state === path.at(-1));
    if (!index || state === path[index - 1]) return;
    const edge = chart.querySelector(`[data-from="${path[index - 1]}"][data-to="${state}"]`);
    const [from, to] = [centre(path[index - 1]), centre(state)];
    if (edge) edge.classList.add("taken");
    else chart.prepend(drawn("line", { x1: from.e, y1: from.f, x2: to.e, y2: to.f }));
  });
  for (const [state, number] of new Map(lines.map((line) => [line.state, line.turn]))) {
    const badge = drawn("g", { class: "badge", transform: "translate(-78 -29)" }, drawn("circle", { r: 12 }));
    badge.append(drawn("text", { y: 4.5 }, number));
    node(state).append(badge);
  }
}

export const oneCall = {
  element: $("#call"),

  setModel(model) {
    stateNames = model.states;
    $("#chart-panel").hidden = !model.chart;
    refresh($("#chart"), model.chart, (svg) => svg && new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  },

  open() {
    if (!$("#say").contains(document.activeElement)) $("#title").focus();
  },

  address: () => `/api${location.pathname}`,

  show({ call }) {
    $(".pair").hidden = !call;
    refresh($("#title"), call?.session_id ?? "This call has not begun, or ended too long ago", String);
    refresh($("#facts"), call && { ...call, lines: null }, (shown) => shown && facts(shown));
    if (!call) return;
    document.title = `${call.session_id} · turntrack`;
    showTranscript(call);
    showPath(call);
  },
};
