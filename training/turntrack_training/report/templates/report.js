// The page is whole without this script, which adds the example calls and the flow chart's controls.
// Users' text enters only through `append`, so it stays text.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

$("nav").append(...all("section:not(.absent)").map((part) => make("a", { href: `#${part.id}` }, part.querySelector("h2").textContent)));

// Example calls

const { links, calls } = JSON.parse($("#examples").textContent);

function transcript({ id, turns, lines }, marked, open) {
  const items = lines.map(([speaker, text, topic]) => {
    const item = make("li", {}, make("small", {}, topic ? `${speaker} · ${topic}` : speaker), make("span", { dir: "auto" }, text));
    item.classList.toggle("agent", speaker === "agent");
    item.classList.toggle("marked", Boolean(topic) && topic === marked);
    return item;
  });
  const cut = lines.length < turns ? `, of which the report holds ${lines.length}` : "";
  const summary = make("summary", {}, make("bdi", {}, id), make("small", {}, ` ${turns} turns${cut}`));
  return make("details", { open }, summary, make("ol", { className: "transcript" }, ...items));
}

function showExamples([caption, topic, count, chosen]) {
  $("#caption").textContent = caption;
  const note = `${chosen.length} of ${count.toLocaleString("en")}, drawn at random.${topic ? ` The turns on ${topic} are outlined.` : ""}`;
  $("#shown").replaceChildren(make("p", { className: "aside" }, note), ...chosen.map((call, place) => transcript(calls[call], topic, place === 0)));
  $("dialog").showModal();
  $("dialog").scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-examples]");
  if (button) showExamples(links[button.dataset.examples]);
});

// The flow chart

function followSlider() {
  const cutOff = $("#cut-off").valueAsNumber;
  $("output").value = `${Math.round(100 * cutOff)}%`;
  for (const edge of all("#drawing .edge:not(.main)")) edge.setAttribute("display", edge.dataset.chance < cutOff ? "none" : "inline");
  for (const [form, listing] of Object.entries(JSON.parse($("#drawing script").textContent))) {
    $(`#${form}`).textContent = listing.map(([keptUpTo, line]) => (keptUpTo >= cutOff ? `${line}\n` : "")).join("");
  }
}

function pick(state) {
  const isOwn = ({ dataset }) => state !== null && [dataset.state, dataset.from, dataset.to].includes(state);
  // A busy state has dozens of faint arrows, so only its likelier ones come into view.
  for (const part of all("#drawing g")) part.classList.toggle("picked", isOwn(part) && !(part.dataset.chance < 0.1));
  $("#state").hidden = state === null;
  if (state === null) return;
  const portrait = $(`#state-${state}`).cloneNode(true);
  $("#state").replaceChildren(make("button", { onclick: () => pick(null) }, "Close"), ...portrait.children);
}

function prepareChart() {
  const chart = $("#drawing svg");
  chart.style.setProperty("--width", `${chart.viewBox.baseVal.width}px`);
  for (const node of all("#drawing .node").filter((node) => $(`#state-${node.dataset.state}`))) {
    node.setAttribute("role", "button");
    node.tabIndex = 0;
    node.onclick = () => pick(node.classList.contains("picked") ? null : node.dataset.state);
    node.onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      node.onclick();
    };
  }
  // On a narrow screen the chart scrolls, and the main route is what should be in view.
  const [frame, start] = [$(".chart"), all("#drawing .node").at(-2)].map((element) => element.getBoundingClientRect());
  $(".chart").scrollLeft += start.left + start.width / 2 - (frame.left + frame.width / 2);
}

if ($("#drawing")) {
  const drawings = [$("#drawing").cloneNode(true), ...all("#flow template").map((template) => template.content)];
  $("#cut-off").oninput = followSlider;
  $("#view")?.addEventListener("change", ({ target }) => {
    $("#drawing").replaceChildren(...drawings[target.value].cloneNode(true).childNodes);
    pick(null);
    prepareChart();
    followSlider();
  });
  prepareChart();
}

addEventListener("beforeprint", () => all(".printed").forEach((part) => (part.open = true)));
