// The page is whole without this script, which adds the example calls and the flow chart's controls.
// Users' text enters only through `append`, so it stays text.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

$("nav").append(...all("section:not(.absent, .folded, #findings)").map((part) => make("a", { href: `#${part.id}` }, part.querySelector("h2").textContent)));

// Example calls

const { links, calls } = JSON.parse($("#examples").textContent);

const SHORT_CALL = 3; // turns; such examples are all open

// `runs` has the first turn of each marked run, and the turn after it.
function transcript({ id, facts, turns, answerer, lines }, runs, label, isFirst) {
  const items = Object.entries(lines).flatMap(([turn, [speaker, text, topic]]) => {
    const isMarked = runs.filter((edge) => edge <= turn).length % 2 === 1;
    const heading = [speaker, (isMarked && label) || topic].filter(Boolean).join(" · ");
    const item = make("li", {}, make("small", {}, heading), make("span", { dir: "auto" }, text));
    item.classList.toggle("agent", speaker === answerer);
    item.classList.toggle("marked", isMarked);
    return turn > 0 && !(turn - 1 in lines) ? [make("li", { className: "gap" }, "…"), item] : [item];
  });
  const held = Object.keys(lines).length;
  const summary = make("summary", {}, make("bdi", {}, id), " ", make("small", {}, facts, held < turns ? ` · the report holds ${held} of its turns` : ""));
  return make("details", { open: isFirst || turns <= SHORT_CALL }, summary, make("ol", { className: "transcript" }, ...items));
}

// A transcript scrolls by itself, so its call's facts stay in view. One turn of context stands above the marked one.
function scrollToMarked(details) {
  const marked = details.querySelector(".marked, .odd");
  if (!marked) return;
  const list = marked.parentElement;
  const context = Math.min(marked.previousElementSibling?.offsetHeight ?? 0, list.clientHeight / 3);
  list.scrollTop = marked.offsetTop - context - 12;
}

function showExamples([caption, which, label, count, chosen]) {
  $("#caption").textContent = caption;
  const note = `${chosen.length} of ${count.toLocaleString("en")}, drawn at random.${which && ` The turns ${which} are outlined.`}`;
  const transcripts = chosen.map(([call, runs], place) => transcript(calls[call], runs, label, place === 0));
  $("#shown").replaceChildren(make("p", { className: "aside" }, note), ...transcripts);
  $("dialog").showModal();
  $("dialog").scrollTop = 0;
  scrollToMarked(transcripts[0]);
}

document.addEventListener("toggle", ({ target }) => {
  if (!target.open || !target.querySelector(".transcript")) return;
  scrollToMarked(target);
  if (target.contains(document.activeElement)) target.scrollIntoView({ block: "nearest" });
}, true);

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-examples]");
  if (button) showExamples(links[button.dataset.examples]);
});

// The trend's columns are one stop for the Tab key. The arrow keys move within a chart, and from one to the next.

for (const charts of all(".multiples")) {
  const rows = [...charts.querySelectorAll("figure")].map((chart) => [...chart.querySelectorAll("button")]).filter((row) => row.length);
  const makeStop = (stop) => rows.flat().forEach((button) => (button.tabIndex = button === stop ? 0 : -1));
  makeStop(rows[0]?.[0]);
  charts.addEventListener("focusin", ({ target }) => makeStop(target));
  charts.onkeydown = (event) => {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    if (!move) return;
    event.preventDefault();
    const from = rows.findIndex((row) => row.includes(event.target));
    const row = rows[from + move[0]] ?? [];
    row[Math.min(rows[from].indexOf(event.target) + move[1], row.length - 1)]?.focus();
  };
}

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
  for (const part of all("#drawing svg g")) part.classList.toggle("picked", isOwn(part) && !(part.dataset.chance < 0.1));
  $("#state").hidden = state === null;
  if (state === null) return;
  const portrait = $(`#state-${state}`).cloneNode(true);
  $("#state").replaceChildren(make("button", { onclick: closePanel }, "Close"), ...portrait.children);
}

function closePanel() {
  const node = $("#drawing .node.picked");
  if ($("#state").contains(document.activeElement)) node.focus();
  pick(null);
}

// Where the browser allows no clipboard, as on a page served without TLS, the text is left selected.
async function copy({ target: button }) {
  const listing = $(`#${button.dataset.copies}`);
  getSelection().selectAllChildren(listing);
  const isCopied = await navigator.clipboard?.writeText(listing.textContent).then(() => true, () => false);
  button.nextElementSibling.textContent = isCopied ? "Copied." : "Selected: now press Ctrl+C.";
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
  for (const button of all("[data-copies]")) button.onclick = copy;
  document.addEventListener("keydown", ({ key }) => key === "Escape" && !$("dialog").open && closePanel());
  prepareChart();
}

// Print

addEventListener("beforeprint", () => {
  const closed = all(".printed:not([open])");
  for (const part of closed) part.open = true;
  addEventListener("afterprint", () => closed.forEach((part) => (part.open = false)), { once: true });
});
