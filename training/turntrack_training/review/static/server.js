// What both pages share: the requests to the server, and what every reply has to say.

import { $ } from "./elements.js";

const GLANCE_MS = 500; // nobody has read what was shown for less than this
const GONE = "turntrack review does not answer: start it again, and open the address that it prints";
const RESTARTED = "the review was restarted: open the address that it printed";

let shownAt = -Infinity;

// The second press or click of a double one must not decide about what the first brought up.
export const noteShown = () => (shownAt = performance.now());
export const hasBeenSeen = () => performance.now() - shownAt > GLANCE_MS;

export const load = async () => (await fetch("/api/review")).json();

// Gives the next view, or this one with a refusal.
export async function post(decision, view) {
  $("#saved").textContent = "Saving…";
  const body = JSON.stringify({ ...decision, version: view.version });
  try {
    const reply = await fetch("/api/review", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    return reply.status === 401 ? { ...view, refusal: RESTARTED, news: null } : await reply.json();
  } catch {
    return { ...view, refusal: GONE, news: null };
  }
}

export function showRefusal(reason) {
  $("#refusal").hidden = !reason;
  $("#refusal").textContent = reason ? `Not done: ${reason}.` : "";
}

export function showStatus({ file, refusal, news, warning, nextCommand, stopped }, isFirst) {
  $("#file").textContent = file;
  $("#saved").textContent = isFirst ? "Each decision is saved at once" : refusal ? "Not saved" : "Saved";
  showRefusal(refusal);
  $("#news").textContent = [news, warning].filter(Boolean).join(" ");
  $("#news").hidden = !news && !warning;
  for (const code of document.querySelectorAll(".next-command")) code.textContent = nextCommand;
  document.body.classList.toggle("stopped", stopped);
}
