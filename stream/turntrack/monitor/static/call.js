// One call: its transcript beside the flow chart.

import { alertLabel, showAlerts } from "./alerts.js";
import { newNote, showNote } from "./note.js";
import { $, callAddress, clock, dateAndTime, make, reconcile, refresh, shorten, subjectOf, topicLabel, withMarks } from "./parts.js";
import { showPath } from "./path.js";

const transcript = $("#transcript");
const note = newNote();
const given = (name) => new URLSearchParams(location.search).get(name) ?? "";
const searched = () => given("search");
const isAtEnd = () => transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 2;
let shownId, matchPlace;
let checkedSignals = {};

export function setCheckedSignals(byName) {
  checkedSignals = byName;
}

function showUnchecked(lines) {
  const found = new Set(lines.flatMap((line) => Object.keys(line.signals ?? {})));
  const names = [...found].filter((name) => checkedSignals[name] !== true).join(", ");
  refresh($("#unchecked"), names && `These signals are unchecked, and may be wrong: ${names}.`);
}

function facts(call) {
  const state = call.state_seconds === null ? call.state : `${call.state} (${clock(call.state_seconds)})`;
  return [
    ["Status", call.ended ? `ended${call.ended === "idle" ? " after silence" : ""}` : "live"],
    ["Agent", shorten(call.agent)],
    ["Queue", shorten(call.queue)],
    ["Began", call.ended && !$("nav").hidden && dateAndTime(call.began)],
    ["Length", clock(call.seconds)],
    [call.ended ? "Main topic" : "Topic", subjectOf(call) && topicLabel(subjectOf(call))],
    ["State", state],
    ["Likely next", call.next],
  ].map(([name, value]) => value && make("div", {}, make("dt", {}, name), make("dd", {}, value)));
}

// A state's name may begin with its speaker, who is then named once.
function stepOf({ speaker, name }, isUnclear) {
  if (isUnclear) return [speaker, "unclear step"];
  return name?.startsWith(`${speaker} `) || name?.startsWith(`${speaker}:`) ? [name] : [speaker, name];
}

function turn({ line, opens, isFirst, isUnclear, pieces, alerts }) {
  const notes = [line.turn, ...stepOf(line, isUnclear), line.out_of_order ? "came out of order" : null];
  const title = isUnclear ? `Nearest: ${line.name}` : "";
  const label = make("small", { title }, notes.filter((note) => note !== null).join(" · "));
  const words = make("span", { dir: "auto" }, ...withMarks(pieces ?? [line.text ?? "(text is not sent)"]));
  const signals = Object.keys(line.signals ?? {}).map((name) => make("bdi", { className: "signal" }, name));
  return [
    isFirst && line.turn > 0 && make("small", {}, "Earlier turns are not shown."),
    opens && make("h3", {}, topicLabel(line.subject)),
    make("p", { className: line.speaker === "agent" ? "said agent" : "said" }, label, words, ...signals),
    ...alerts.map((alert) => alertLabel(alert, alert.message)),
  ];
}

function showTranscript(call) {
  const turns = call.lines.map((line, index) => ({
    key: line.turn,
    line,
    opens: line.turn in call.headings,
    isFirst: index === 0,
    isUnclear: call.unclear.includes(line.turn),
    pieces: call.marked[line.turn],
    alerts: call.alerts.filter((alert) => alert.turn === line.turn).map((alert) => ({ ...alert, seconds: null })),
  }));
  reconcile(
    transcript,
    turns,
    () => make("li"),
    (item, shown) => refresh(item, shown, turn),
  );
  $("#no-turns").hidden = turns.length > 0;
}

function goToMatch(step) {
  const matches = [...transcript.querySelectorAll(".said:has(mark)")];
  matchPlace = (matchPlace + step + matches.length) % matches.length;
  matches.forEach((match, place) => match.classList.toggle("current", place === matchPlace));
  matches[matchPlace].scrollIntoView({ block: "nearest" });
  const { top, height } = transcript.getBoundingClientRect();
  transcript.scrollTop += matches[matchPlace].getBoundingClientRect().top - top - height / 3;
}

function showHead(call, absence) {
  if (!call) $("#succession").hidden = true;
  $(".pair").hidden = !call;
  document.title = call ? `${call.session_id} · turntrack` : "turntrack";
  refresh($("#title"), call?.session_id ?? absence);
  refresh($("#facts dl"), call && { ...call, lines: null }, (shown) => shown && facts(shown));
  showNote(note, call?.note);
  showAlerts($("#facts .alerts"), call?.alerts ?? []);
}

// The address takes in the session id, by which the caller is found again if a restart has lost the call.
function followSession(call) {
  const isNamed = [call.id, call.session_id].includes(decodeURIComponent(location.pathname.slice("/calls/".length)));
  $("#succession").hidden = isNamed;
  if (given("session") || location.pathname === callAddress(call.session_id)) return;
  const address = new URL(location);
  address.searchParams.set("session", call.session_id);
  history.replaceState(history.state, "", address);
}

function whyNone(trouble) {
  if (trouble) return "This call is not known while the feed is stale";
  if (!given("session")) return "This call has not begun, or ended too long ago";
  return "This call is no longer kept";
}

export const oneCall = {
  element: $("#call"),

  // Nothing of the last call may stay, since the monitor may never answer for this one.
  open() {
    [shownId, matchPlace] = [null, 0];
    transcript.replaceChildren();
    showHead(null, "Asking for this call…");
    scrollTo(0, 0);
    if (!$("#say").contains(document.activeElement)) $("#title").focus();
  },

  address: () => `/api${location.pathname}?${new URLSearchParams({ search: searched(), session: given("session") })}`,

  show({ call, trouble }) {
    // New turns are followed only from the very end, so as never to fight a reader who has begun to scroll.
    const isFollowing = isAtEnd();
    showHead(call, whyNone(trouble));
    if (!call) return;
    followSession(call);
    showTranscript(call);
    showUnchecked(call.lines);
    showPath(call);

    const matches = Object.keys(call.marked).length;
    $("#matches").hidden = !matches;
    refresh($("#matches small"), `${matches} ${matches === 1 ? "turn matches" : "turns match"} “${searched()}”`);
    if (shownId !== call.id && matches) goToMatch(0);
    else if (isFollowing && !isAtEnd()) transcript.scrollTop = transcript.scrollHeight;
    shownId = call.id;
  },
};

$("#facts dl").after(note);
for (const button of document.querySelectorAll("#matches button")) {
  button.onclick = () => goToMatch(Number(button.value));
}
