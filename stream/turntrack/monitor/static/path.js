// A call's path, drawn over the flow chart.

import { $, refresh } from "./parts.js";

const SVG = "http://www.w3.org/2000/svg";
const frame = $("#chart");
let stateNames = [];

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function setChart(model) {
  stateNames = model.states;
  $("#chart-panel").hidden = !model.chart;
  refresh(frame, model.chart, (svg) => svg && new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  const { width, height } = $("#chart svg")?.viewBox.baseVal ?? {};
  frame.style.cssText = `--width: ${width}; --height: ${height}`;
}

const nodeOf = (state) => frame.querySelector(`[data-state="${state}"]`);

// A step too rare for the chart to have, or one that passes over unclear turns. It bows, so as not to pass for an edge.
function rareStep(from, to) {
  const [{ e: x1, f: y1 }, { e: x2, f: y2 }] = [from, to].map((state) => nodeOf(state).transform.baseVal[0].matrix);
  const bow = [(x1 + x2) / 2 - (y2 - y1) / 4, (y1 + y2) / 2 + (x2 - x1) / 4];
  return drawn("path", { class: "rare", d: `M${x1} ${y1}Q${bow.join(" ")} ${x2} ${y2}` });
}

function addBadge(node, number) {
  const { x, y } = node.querySelector("rect");
  const place = `translate(${x.baseVal.value} ${y.baseVal.value})`;
  node.append(
    drawn("g", { class: "badge", transform: place }, drawn("circle", { r: 13 }), drawn("text", { y: 4.5 }, number)),
  );
}

// A chart is never shrunk past reading, so a large one scrolls.
function bringIntoView(node) {
  const [inner, outer] = [node, frame].map((element) => element.getBoundingClientRect());
  if (inner.left < outer.left || inner.right > outer.right) {
    frame.scrollLeft += inner.x - outer.x + (inner.width - outer.width) / 2;
  }
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    frame.scrollTop += inner.y - outer.y + (inner.height - outer.height) / 2;
  }
}

export function showPath(call) {
  const chart = $("#chart svg");
  if (!chart) return;
  // The chart lacks the states of a worker with another bundle, and those that training never met.
  const drawable = new Set([...stateNames.keys()].filter(nodeOf));
  const isDrawn = ({ state, name, turn }) => drawable.has(state) && stateNames[state] === name && !call.unclear.includes(turn);
  const lines = call.lines.filter(isDrawn);
  const start = lines[0]?.turn === 0 ? [{ state: stateNames.length, turn: -1 }] : [];
  const end = call.ended ? [{ state: stateNames.length + 1, turn: call.lines.at(-1)?.turn + 1 }] : [];
  const stops = [...start, ...lines, ...end];
  const path = stops.map((stop) => stop.state);
  const current = call.ended || lines.at(-1)?.turn === call.lines.at(-1)?.turn ? path.at(-1) : null;
  if (chart.shown === (chart.shown = `${call.id} ${path} ${current}`)) return;

  for (const added of chart.querySelectorAll(".rare, .badge")) added.remove();
  for (const part of chart.querySelectorAll("g")) part.classList.remove("visited", "current", "taken");
  path.forEach((state, index) => {
    nodeOf(state).classList.add("visited");
    nodeOf(state).classList.toggle("current", state === current);
    if (!index || state === path[index - 1]) return;
    const edge = chart.querySelector(`[data-from="${path[index - 1]}"][data-to="${state}"]`);
    if (edge && stops[index].turn === stops[index - 1].turn + 1) edge.classList.add("taken");
    else chart.prepend(rareStep(path[index - 1], state));
  });
  const lastTurns = new Map(lines.map((line) => [line.state, line.turn]));
  for (const [state, turn] of lastTurns) addBadge(nodeOf(state), turn);
  if (path.length && !frame.matches(":hover")) bringIntoView(nodeOf(path.at(-1)));
}
