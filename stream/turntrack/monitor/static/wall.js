// All calls: the live ones, worst first, and those that ended lately.

import { $, isInView, isTicked, make, reconcile, refresh, shorten, topicLabel } from "./parts.js";
import { returnTo, showCalls } from "./rows.js";
import { arranged, currentHold, drawSteadily, letGo } from "./steady.js";

const FIRST_ROWS = { rows: 100, ended: 10 };
const MORE_ROWS = 100;
const filters = $("#filters");
let lengths = { ...FIRST_ROWS };
let shownAddress, returningTo;
const shownCritical = new WeakSet();

const keyed = (names) => [...names].map((key) => ({ key }));
const query = () => new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));

// A topic that only ended calls have is there too, with no count, since it filters those.
function showTopics(board, hold) {
  const chosen = filters.topic.value;
  const counts = new Map(board.topics);
  const names = new Set([...counts.keys(), ...board.ended_topics, chosen].filter(Boolean).sort());
  const newButton = ({ key }) =>
    Object.assign(topicLabel(key, "button"), {
      onclick() {
        filters.topic.value = filters.topic.value === key ? "" : key;
        filters.dispatchEvent(new Event("input"));
      },
    });
  const topics = arranged($("#topics"), keyed(names), hold);
  reconcile($("#topics"), topics, newButton, (button, { key }) => {
    refresh(button, `${key} ${(counts.get(key) ?? 0).toLocaleString()}`);
    button.classList.toggle("idle", !counts.has(key));
    button.ariaPressed = key === chosen;
  });
}

function showQueues(queues, chosen = filters.queue.value) {
  const newOption = ({ key }) => new Option(shorten(key) || "All queues", key);
  reconcile(filters.queue, keyed(new Set(["", ...queues, chosen])), newOption, () => {});
  if (filters.queue.value !== chosen) filters.queue.value = chosen;
}

function showCounts(board, isUnknown) {
  for (const name of ["live", "alerted", "unseen", "critical"]) {
    refresh($(`#${name}`), isUnknown ? "–" : board[name].toLocaleString());
  }
  $("#unseen-tile").classList.toggle("some", board.unseen > 0);
  $("#critical-tile").classList.toggle("some", board.unseen_critical > 0);
  const critical = board.unseen_critical ? `▲ ${board.unseen_critical} critical · ` : "";
  document.title = isUnknown ? "turntrack" : `${critical}${board.live} live · turntrack`;
}

function showFoot(text, button, shown, matching, whyNone) {
  refresh(text, matching ? `Showing ${shown.toLocaleString()} of ${matching.toLocaleString()}.` : whyNone);
  if (shown >= matching && document.activeElement === button) {
    button.closest("section").querySelector("tbody tr:last-child a")?.focus({ preventScroll: true });
  }
  button.hidden = shown >= matching;
}

function draw(board, hold) {
  const isUnknown = Boolean(board.trouble) && !board.live;
  showCounts(board, isUnknown);
  showTopics(board, hold);
  showQueues(board.queues);
  const search = filters.search.value.trim();
  for (const [list, calls] of [
    [$("#calls tbody"), board.calls],
    [$("#ended tbody"), board.ended],
  ]) {
    showCalls(list, arranged(list, calls, hold), search);
  }
  const order = search ? "best match first" : "worst first";
  refresh($("#order"), hold?.whole && hold.list === $("#calls tbody") ? "held while you point" : order);
  const noMatch = query().size ? "No live call matches the filters." : "No calls are live.";
  const whyNone = isUnknown ? "The calls are not known while the feed is stale." : noMatch;
  showFoot($("#showing"), $("#more"), board.calls.length, board.matching, whyNone);
  showFoot($("#showing-ended"), $("#more-ended"), board.ended.length, board.matching_ended, "");
  $("#ended-panel").hidden = !$("#ended tbody").children.length;
}

// Holding a row must not keep a critical alert off the screen.
function uncoverCritical() {
  for (const alert of document.querySelectorAll("#calls .alert.critical")) {
    if (!shownCritical.has(alert) && (isInView(alert) || letGo())) shownCritical.add(alert);
  }
}

export const wall = {
  element: $("#wall"),

  // What it takes to come back to the wall as it is. `control` is the link by which it is left.
  place: (control) => ({
    address: `/${location.search}`,
    lengths,
    scroll: scrollY,
    key: control && (control.closest("tr")?.item.key ?? null),
  }),

  open(place) {
    const given = new URLSearchParams(location.search);
    for (const name of ["search", "topic"]) filters[name].value = given.get(name) ?? "";
    filters.alerted.checked = isTicked(given.get("alerted"));
    showQueues([], given.get("queue") ?? "");
    $("#clear").classList.toggle("needed", query().size > 0);
    lengths = place?.lengths ?? { ...FIRST_ROWS };
    returningTo = place;
    if (place) returnTo(place, wall.element);
  },

  address: () => `/api/calls?${new URLSearchParams(lengths)}&${query()}`,

  show(board) {
    const hold = shownAddress === wall.address() ? currentHold() : null; // what the user asks for is never held back
    shownAddress = wall.address();
    drawSteadily(hold, () => draw(board, hold));
    uncoverCritical();
    if (returningTo) returnTo(returningTo, wall.element); // again, since after a reload the rows have only now come
    returningTo = null;
  },

  listen(reload) {
    filters.onsubmit = (event) => event.preventDefault();
    filters.oninput = () => {
      history.replaceState(null, "", query().size ? `/?${query()}` : "/");
      $("#clear").classList.toggle("needed", query().size > 0);
      returningTo = null;
      reload();
    };
    $("#clear").onclick = () => {
      filters.reset();
      filters.topic.value = "";
      $("#filters h1").focus();
      filters.oninput();
    };
    for (const [name, button] of Object.entries({ rows: $("#more"), ended: $("#more-ended") })) {
      button.onclick = () => {
        lengths[name] += MORE_ROWS;
        reload();
      };
    }
  },
};
