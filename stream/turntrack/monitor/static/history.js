// The stored calls that have ended, a page at a time.

import { showProblem } from "./alerts.js";
import { newNote, showNote } from "./note.js";
import { ask, callAddress, isTicked, make, reasonOf, reconcile, refresh, shorten } from "./parts.js";
import { returnTo, showCalls } from "./rows.js";
import { arranged, currentHold } from "./steady.js";

const element = document.querySelector("#history");
const $ = (selector) => element.querySelector(selector); // it is not always in the page
const filters = $("#history-filters");
const list = $("#stored tbody");
const chosen = () => new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
const skipped = () => Number(new URLSearchParams(location.search).get("skip")) || 0;
let returningTo, shownAddress, shownCount;

// A date stands for the whole of that day, where the browser is.
function midnight(date, daysLater) {
  const moment = new Date(`${date}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return Math.max(0, moment / 1000);
}

// The first option, which chooses nothing, is the page's own.
function showChoices(select, values, value = select.value) {
  select.firstElementChild.item = { key: "" };
  const options = [...new Set(["", ...values, value])].map((key) => ({ key }));
  reconcile(select, options, ({ key }) => new Option(shorten(key, 60), key), () => {});
  select.value = value;
}

async function loadChoices() {
  const choices = await ask("/api/history/choices").catch(() => ({})); // the feed's status tells of a lost monitor
  for (const [name, values] of Object.entries(choices)) showChoices(filters[name], values);
}

// It has no time limit, since the store is rewritten before the answer comes.
async function deleteCall({ id, session_id: name }, button) {
  if (button.ariaDisabled || !confirm(`Delete the call ${shorten(name)} for good?`)) return;
  Object.assign(button, { ariaDisabled: "true", textContent: "Deleting…" });
  try {
    await ask(`/api${callAddress(id)}`, null, { method: "DELETE", signal: null });
  } catch (error) {
    showProblem(reasonOf(error));
  }
  Object.assign(button, { ariaDisabled: null, textContent: "Delete" });
  shownAddress = null; // so that the pointer does not hold the row
  dispatchEvent(new Event("changed"));
}

function showNoteAndDelete(row) {
  const cell = row.querySelector(".noted");
  if (!cell.children.length) {
    const button = make("button", { type: "button", ariaLabel: `Delete ${row.item.session_id}` }, "Delete");
    button.onclick = () => deleteCall(row.item, button);
    cell.append(newNote(), button);
  }
  showNote(cell.firstElementChild, row.item.note);
}

function showPages({ calls, matching, skip }) {
  const [first, last, all] = [skip + 1, skip + calls.length, matching].map((count) => count.toLocaleString());
  const none = chosen().size || skip ? "No stored call matches." : "No call has ended yet.";
  refresh($("#showing-history"), calls.length ? `Showing ${first} to ${last} of ${all}.` : none);
  Object.assign($("#first-page"), { hidden: !skip, href: `/history?${chosen()}` });
  const next = new URLSearchParams([...chosen(), ["skip", skip + calls.length]]);
  Object.assign($("#next-page"), { hidden: skip + calls.length >= matching, href: `/history?${next}` });
}

export const storedCalls = {
  element,

  place: (control) => ({
    address: `/history${location.search}`,
    scroll: scrollY,
    key: control && (control.closest("tr")?.item.key ?? null),
  }),

  open(place) {
    const given = new URLSearchParams(location.search);
    for (const name of ["search", "from", "to"]) filters[name].value = given.get(name) ?? "";
    for (const select of filters.querySelectorAll("select")) showChoices(select, [], given.get(select.name) ?? "");
    filters.alerted.checked = isTicked(given.get("alerted"));
    document.title = "History · turntrack";
    returningTo = place ?? { scroll: 0 };
    shownAddress = shownCount = null;
  },

  address() {
    const query = chosen();
    if (query.has("from")) query.set("since", midnight(query.get("from"), 0));
    if (query.has("to")) query.set("until", midnight(query.get("to"), 1));
    query.set("skip", skipped());
    return `/api/history?${query}`;
  },

  show(page) {
    const search = filters.search.value.trim();
    const hold = shownAddress === storedCalls.address() ? currentHold() : null;
    if (shownCount !== page.matching && (shownCount === null || shownAddress === storedCalls.address())) loadChoices();
    [shownAddress, shownCount] = [storedCalls.address(), page.matching];
    showCalls(list, arranged(list, page.calls, hold), search, { isDated: true });
    for (const row of list.children) showNoteAndDelete(row);
    refresh($("#history-order"), search ? "best match first" : "newest first");
    showPages(page);
    $("#clear-history").classList.toggle("needed", chosen().size > 0);
    if (returningTo) returnTo(returningTo, element);
    returningTo = null;
  },

  listen(reload) {
    filters.onsubmit = (event) => event.preventDefault();
    filters.oninput = () => {
      history.replaceState(null, "", chosen().size ? `/history?${chosen()}` : "/history");
      reload();
    };
    $("#clear-history").onclick = () => {
      filters.reset();
      filters.querySelector("h1").focus();
      filters.oninput();
    };
  },
};
