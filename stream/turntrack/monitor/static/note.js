// A call's note: why they called, what was promised, and how it ended.

import { make, refresh } from "./parts.js";

export const ENDINGS = { resolved: "resolved", promised: "promise made", upset: "customer upset" };
export const NOTE_SIGNALS = ["resolved", "promise", "upset"];
const COPIED_MS = 2000;

const quoted = ({ turn, text }) => make("bdi", {}, text ? `“${text}”` : `turn ${turn}`);
const part = (name, words) => make("div", {}, make("b", {}, `${name}: `), words);

const parts = ({ reason, promises = [], ending }) => [
  reason && part("Reason", quoted(reason)),
  ...promises.map((promise) => part("Promised", quoted(promise))),
  ending && part("Ended", ENDINGS[ending]),
];

// By the selection, since a page on plain HTTP may not use `navigator.clipboard`.
function copy(words, button) {
  getSelection().selectAllChildren(words);
  if (!document.execCommand("copy")) return; // the note stays selected, for the user's own Ctrl-C
  getSelection().removeAllRanges();
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy note"), COPIED_MS);
}

export function newNote() {
  const words = make("div");
  const button = make("button", { type: "button", onclick: () => copy(words, button) }, "Copy note");
  return make("div", { className: "note" }, words, button);
}

export function showNote(element, note) {
  element.hidden = !note || !Object.keys(note).length;
  refresh(element.firstElementChild, note ?? {}, parts);
}
