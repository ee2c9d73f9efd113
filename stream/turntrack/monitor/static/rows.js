// Calls as the rows of a table, and the arrow keys among them.

import { showAlerts } from "./alerts.js";
import { ENDINGS } from "./note.js";
import { callAddress, clock, isInView, make, reconcile, refresh, shorten } from "./parts.js";
import { dateAndTime, subjectOf, topicLabel, withMarks } from "./parts.js";

function strip(segments) {
  const names = segments.map(([topic, turns]) => `${topic ?? "no topic"}, ${turns} turns`);
  const bar = make("div", { className: "strip", role: "img", ariaLabel: names.join("; ") });
  segments.forEach(([topic, turns], index) => {
    const part = Object.assign(topicLabel(topic), { title: names[index] });
    part.style.flex = `${turns} 1 0`;
    bar.append(part);
  });
  return segments.length && bar;
}

function stateOf(call) {
  if (call.gone) return "(has left this list)";
  if (call.ended) return ENDINGS[call.note.ending];
  return call.state ?? (call.strip.length ? "" : "no turn yet");
}

const excerpt = (pieces) => make("span", { dir: "auto" }, ...withMarks(pieces));
// Each column's class, its value, and how that is drawn. The link and the alerts have controls, and so are kept.
const COLUMNS = [
  ["name"],
  ["agent", (call) => call.agent, shorten],
  ["queue", (call) => call.queue, shorten],
  ["length", (call) => call.seconds, clock],
  ["subject", subjectOf, (topic) => topic && topicLabel(topic)],
  ["state", stateOf],
  ["stay", (call) => call.state_seconds, clock],
  ["segments", (call) => call.strip, strip],
  ["raised"],
  ["noted", (call) => call.note.reason?.text, (text) => text && make("q", { dir: "auto" }, text)],
  ["found", (call) => call.found, (found) => found.map(excerpt)],
];
// History has when a call began in place of its state, and the cell of the note has controls.
const IN_HISTORY = { state: ["began", (call) => call.began, dateAndTime], noted: ["noted"] };
const DATED_COLUMNS = COLUMNS.map((column) => IN_HISTORY[column[0]] ?? column);

function newRow(columns) {
  const row = make("tr", {}, ...columns.map(([className]) => make("td", { className })));
  row.querySelector(".name").append(make("a"));
  row.querySelector(".raised").append(make("ul", { className: "alerts" }));
  return row;
}

function showRow(row, call, search, columns) {
  const worstUnseen = call.alerts.find((alert) => !alert.acknowledged);
  row.className = call.gone ? "gone" : (worstUnseen?.severity ?? "");
  const link = row.querySelector("a");
  const address = callAddress(call.id, { session: call.session_id, search });
  if (link.getAttribute("href") !== address) link.href = address;
  refresh(link, call.session_id, shorten);
  columns.forEach(([, value, draw], column) => value && refresh(row.cells[column], value(call), draw));
  showAlerts(row.querySelector(".alerts"), call.alerts);
}

export function showCalls(list, calls, search, { isDated } = {}) {
  const columns = isDated ? DATED_COLUMNS : COLUMNS;
  reconcile(list, calls, () => newRow(columns), (row, call) => showRow(row, call, search, columns));
}

export function returnTo({ scroll, key }, view) {
  scrollTo(0, scroll);
  if (key === undefined) return;
  const row = [...view.querySelectorAll("tbody tr")].find((each) => each.item.key === key);
  const target = row?.querySelector("a") ?? view.querySelector("h1");
  target.focus({ preventScroll: true });
  if (row && target.matches(":focus-visible")) target.scrollIntoView({ block: "nearest" });
}

// From outside the rows, an arrow leads to the first that shows. Above the first row is the search.
export function moveFocus(event, view) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const takesArrows = event.target.matches("select, [type=date], #say *");
  if (!step || takesArrows || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const search = view.querySelector("[type=search]");
  const stops = [search, ...view.querySelectorAll("tbody .name a")];
  const place = stops.indexOf(event.target.closest("tbody tr")?.querySelector("a") ?? event.target);
  const next = place < 0 ? (stops.slice(1).find(isInView) ?? stops[1]) : stops[place + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
