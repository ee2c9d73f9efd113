// The demo's box for a call of your own. The tab remembers that call, so that a reload goes on with it.

import { $, ask, callAddress, reasonOf } from "./parts.js";

const PREFIX = "your-call-";
const form = $("#say");
const { speaker, text } = form;
let sending = Promise.resolve(); // turns typed quickly must keep their order

function remember() {
  Object.assign(sessionStorage, { speaker: speaker.value, draft: text.value });
}

async function send(fields, go) {
  sessionStorage.typedCall ??= PREFIX + Math.random().toString(36).slice(2, 6);
  const event = { session_id: sessionStorage.typedCall, meta: { agent: "You", queue: "Typed" }, ...fields };
  try {
    const { call, updates } = await ask("/api/events", event);
    const hasEndedElsewhere = updates[0]?.type === "refusal";
    if (hasEndedElsewhere || fields.type === "end") delete sessionStorage.typedCall;
    if (hasEndedElsewhere) return send(fields, go);
    $("#say output").value = "";
    if (call && location.pathname !== callAddress(call)) go(callAddress(call));
    return true;
  } catch (error) {
    $("#say output").value = `Not sent. ${reasonOf(error)}`;
    return false;
  }
}

// "End call" is there only while a typed call is on the screen, and the box then speaks in that call.
export function showTyping(call) {
  const isOwn = Boolean(call) && !call.ended && call.session_id.startsWith(PREFIX);
  if (!isOwn && document.activeElement === $("#hang-up")) text.focus();
  $("#hang-up").hidden = !isOwn;
  if (isOwn) sessionStorage.typedCall = call.session_id;
}

export function listenForTyping(go) {
  speaker.value = sessionStorage.speaker ?? "customer";
  text.value = sessionStorage.draft ?? "";
  form.oninput = remember;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const said = { speaker: speaker.value, text: text.value };
    text.value = "";
    speaker.selectedIndex = 1 - speaker.selectedIndex;
    remember();
    if (await (sending = sending.then(() => send(said, go)))) return;
    [speaker.value, text.value] = [said.speaker, said.text];
    remember();
  };
  $("#hang-up").onclick = () => {
    speaker.value = "customer";
    remember();
    sending = sending.then(() => send({ type: "end" }, go));
  };
}
