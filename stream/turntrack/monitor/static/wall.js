// All live calls.

import { $, alertLabel, clock, make, reconcile, refresh, topicLabel } from "./parts.js";

const PAGE = 100;
const filters = $("#filters");
let rows = PAGE;

function strip(segments) {
  const names = segments.map(([topic, turns]) => `${topic ?? "no topic"}, ${turns} turns`);
  const bar = make("div", { className: "strip", role: "img", ariaLabel: names.join("; ") });
  segments.forEach(([topic, turns], index) => {
    const part = Object.assign(topicLabel(topic), { title: names[index] });
    part.style.flex = `${turns} 1 0`;
    bar.append(part);
  });
  return bar;
}

const text = (value) => value && make("span", { title: value }, value);
const COLUMNS = [
  [(call) => [call.id, call.session_id], ([id, name]) => make("a", { href: `/calls/${encodeURIComponent(id)}` }, text(name))],
  [(call) => call.agent, text],
  [(call) => call.queue, text],
  [(call) => call.seconds, clock, "time"],
  [(call) => call.topic, (topic) => topic && topicLabel(topic)],
  [(call) => call.state, text],
  [(call) => call.state_seconds, clock, "time"],
  [(call) => call.strip, strip],
  [(call) => call.alerts, (alerts) => alerts.map((alert) => alertLabel(alert))],
];

function showCalls(table, calls) {
  const create = () => make("tr", {}, ...COLUMNS.map(([, , className = ""]) => make("td", { className })));
  reconcile(table.tBodies[0], calls, (call) => call.id, create, (row, call) => {
    row.className = call.alerts[0]?.severity ?? "";
    COLUMNS.forEach(([value, draw], column) => refresh(row.cells[column], value(call), draw));
  });
}

function showTopics(counts) {
  const chosen = filters.topic.value;
  if (chosen && !counts.some(([topic]) => topic === chosen)) counts.push([chosen, 0]);
  const create = ([topic]) => Object.assign(topicLabel(topic, "button"), {
    onclick() {
      filters.topic.value = filters.topic.value === topic ? "" : topic;
      filters.dispatchEvent(new Event("input"));
    },
  });
  reconcile($("#topics"), counts, ([topic]) => topic, create, (button, [topic, count]) => {
    refresh(button, `${topic} ${count}`, String);
    button.ariaPressed = topic === chosen;
  });
}

function showQueues(queues, chosen = filters.queue.value) {
  const names = [...new Set(["", ...queues, chosen])];
  reconcile(filters.queue, names, String, (name) => new Option(name || "All queues", name), () => {});
  filters.queue.value = chosen;
}

const query = () => new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));

export const wall = {
  element: $("#wall"),

  open() {
    const given = new URLSearchParams(location.search);
    for (const name of ["search", "topic"]) filters[name].value = given.get(name) ?? "";
    filters.alerted.checked = given.has("alerted");
    showQueues([], given.get("queue") ?? "");
  },

  address: () => `/api/calls?rows=${rows}&${query()}`,

  show(board) {
    document.title = `${board.critical ? `▲ ${board.critical} critical · ` : ""}${board.live} live · turntrack`;
    for (const name of ["live", "alerted", "critical"]) {
      refresh($(`#${name}`), board[name].toLocaleString(), String);
      $(`#${name}`).parentElement.classList.toggle("some", board[name] > 0);
    }
    showTopics(board.topics);
    showQueues(board.queues);
    showCalls($("#calls"), board.calls);
    showCalls($("#ended"), board.ended);
    $("#ended-panel").hidden = !board.ended.length;
    $("#more").hidden = board.calls.length >= board.matching;
    const none = board.live ? "No live call matches the filters." : "No calls are live.";
    const some = `Showing ${board.calls.length.toLocaleString()} of ${board.matching.toLocaleString()}.`;
    refresh($("#showing"), board.matching ? some : none, String);
  },

  listen(reload) {
    filters.onsubmit = (event) => event.preventDefault();
    filters.oninput = () => {
      history.replaceState(null, "", query().size ? `/?${query()}` : "/");
      reload();
    };
    $("#more").onclick = () => {
      rows += PAGE;
      reload();
    };
    wall.element.onkeydown = (event) => {
      const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
      const link = step && event.target.closest("tr")?.[step]?.querySelector("a");
      if (!link) return;
      event.preventDefault();
      link.focus();
    };
  },
};
