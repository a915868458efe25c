"use strict";
// A model's text reaches the page only as text nodes, or escaped inside Graphviz's SVG.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const MOST_MATCHES_LISTED = 100;

let stage, svg, selected = null, matches = [];
// The point of the drawing at the top left of the view, and the pixels to one of its units.
let camera = { x: 0, y: 0, scale: 1 };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function row(cells, onclick) {
  const made = element(onclick ? "button" : "div", "row", ...cells.map((x) => element("span", "", x)));
  made.onclick = onclick;
  made.title = cells.join("  ");
  return made;
}

const shapeOf = (number) => svg.getElementById(`item${number}`);
const isBox = (item) => ["fused", "offloaded", "region"].includes(item.kind);

function mark(className, shapes) {
  for (const shape of svg.querySelectorAll(`.${className}`)) shape.classList.remove(className);
  for (const shape of shapes) shape?.classList.add(className);
}

// Moving about

function look(x, y, scale) {
  camera = { x, y, scale };
  const { width, height } = byId("view").getBoundingClientRect();
  svg.setAttribute("viewBox", `${x} ${y} ${width / scale} ${height / scale}`);
}

function pan(right, down) {
  look(camera.x + right / camera.scale, camera.y + down / camera.scale, camera.scale);
}

function zoom(factor, pointer) {
  const view = byId("view").getBoundingClientRect();
  const x = pointer ? pointer.clientX - view.left : view.width / 2;
  const y = pointer ? pointer.clientY - view.top : view.height / 2;
  const scale = Math.min(Math.max(camera.scale * factor, 0.002), 6);
  const shift = 1 / camera.scale - 1 / scale;
  look(camera.x + x * shift, camera.y + y * shift, scale);
}

function centre(shape, scale, fromTop = 0.5) {
  const view = byId("view").getBoundingClientRect(), box = shape.getBoundingClientRect();
  const x = camera.x + (box.left + box.width / 2 - view.left) / camera.scale;
  const y = camera.y + (box.top + box.height / 2 - view.top) / camera.scale;
  look(x - view.width / 2 / scale, y - (view.height * fromTop) / scale, scale);
}

function fit() {
  const view = byId("view").getBoundingClientRect(), whole = svg.querySelector(".graph");
  const box = whole.getBBox();
  centre(whole, Math.min(view.width / (box.width + 40), view.height / (box.height + 40), 1.3));
}

function goTo(number) {
  select(number);
  if (shapeOf(number)) centre(shapeOf(number), Math.max(camera.scale, 0.9));
}

// Stages

function showStage(index) {
  const before = selected === null ? null : stage.items[selected];
  stage = data.stages[index];
  const parsed = new DOMParser().parseFromString(stage.svg, "image/svg+xml");
  svg = document.importNode(parsed.documentElement, true);
  for (const title of svg.querySelectorAll("title")) title.remove();
  byId("canvas").replaceChildren(svg);
  [...byId("stages").children].forEach((each, i) => each.classList.toggle("current", i === index));
  look(0, 0, 1);
  fit();
  // A long graph would be too small to read, so it opens at its start.
  if (camera.scale < 0.7) centre(shapeOf(0) ?? svg, 1, 0.08);
  search();
  const same = before ? stage.items.findIndex((item) => isSame(item, before)) : -1;
  if (same < 0) select(null);
  else goTo(same);
}

function isSame(item, other) {
  if (!other.sources.length) return other.kind !== "op" && !isBox(other) && item.title === other.title;
  return !isBox(item) && item.sources.includes(other.sources[0]);
}

// Searching

function search() {
  const words = byId("search").value.trim().toLowerCase();
  const has = (text) => text.toLowerCase().includes(words);
  matches = stage.items.flatMap((item, number) => {
    const name = !words || isBox(item) ? undefined : [...item.sources, item.title].find(has);
    return name === undefined ? [] : [{ number, name }];
  });
  mark("match", matches.map(({ number }) => shapeOf(number)));
  byId("found").hidden = !words;
  byId("found").replaceChildren(
    element("div", "hint", `${matches.length} in this stage`),
    ...matches.slice(0, MOST_MATCHES_LISTED).map(({ number, name }) => {
      const { title, sources } = stage.items[number];
      return row([name === title ? sources[0] ?? name : name, title], () => goTo(number));
    }),
  );
}

function nextMatch() {
  const next = matches.find(({ number }) => number > (selected ?? -1)) ?? matches[0];
  if (next) goTo(next.number);
}

// The details of an item

function select(number) {
  selected = number;
  const item = stage.items[number];
  const arrows = svg.querySelectorAll(`[id^="arrow${number}-"], [id^="arrow"][id$="-${number}"]`);
  mark("current", [shapeOf(number), ...arrows]);
  byId("kernels").querySelectorAll("tbody tr").forEach((line, kernel) => {
    line.classList.toggle("current", kernel === item?.kernel);
  });
  const hint = element("p", "hint", "Click a node or a box for its shapes, attributes, sources and IR.");
  byId("details").replaceChildren(...(item ? describe(item, number) : [hint]));
}

function describe(item, number) {
  const section = (title, rows) => (rows.length ? [element("h2", "", title), ...rows] : []);
  const link = (other, type) => row([stage.items[other].title, type], () => goTo(other));
  const reads = (other) => !isBox(other) && other.operands.some(([source]) => source === number);
  const kernel = data.kernels?.rows[item.kernel];
  const timing = kernel && [
    row(["its whole group", `${milliseconds(item.milliseconds)} ms`]),
    row(["of peak", percent(kernel.fraction_of_peak)]),
    row([kernel.schedule]),
  ];
  return [
    element("h1", "", item.title),
    item.type,
    ...section("Sources", item.sources.map((name) => row([name]))),
    ...section("Time", timing ?? []),
    ...section("Operands", item.operands.map(([x, type]) => (x === null ? row([type]) : link(x, type)))),
    ...section("Users", stage.items.flatMap((other, x) => (reads(other) ? [link(x, other.type)] : []))),
    ...section("Attributes", Object.entries(item.attributes).map((pair) => row(pair))),
    ...section("IR", item.ir ? [element("pre", "", item.ir)] : []),
  ];
}

// The table of kernels

const percent = (fraction, digits = 0) => `${(fraction * 100).toFixed(digits)}%`;
const milliseconds = (time) => time.toFixed(time >= 0.01 ? 3 : 5);

function showKernels({ summary, rows }) {
  const line = (tag, cells) => element("tr", "", ...cells.map((x) => element(tag, "", x)));
  const lines = rows.map((each, kernel) => {
    const made = line("td", [
      milliseconds(each.ms), percent(each.share, 1), each.calls, each.gflops.toFixed(1),
      each.gbytes_per_second.toFixed(1), percent(each.fraction_of_peak),
      each.result, each.schedule, each.nodes.join(", "),
    ]);
    made.cells[5].className = "bar";
    made.cells[5].style.setProperty("--part", percent(each.fraction_of_peak));
    made.onclick = () => goToKernel(kernel);
    return made;
  });
  const heads = ["ms", "share", "calls", "GFLOP/s", "GB/s", "of peak", "result", "schedule", "nodes"];
  const parts = [element("thead", "", line("th", heads)), element("tbody", "", ...lines)];
  byId("kernels").append(element("table", "", element("caption", "", summary), ...parts));
  byId("kernels").hidden = false;
}

// Each click goes on to the kernel's next call.
function goToKernel(kernel) {
  if (stage !== data.stages.at(-1)) showStage(data.stages.length - 1);
  const calls = stage.items.flatMap((item, x) => (item.kernel === kernel && item.step !== null ? [x] : []));
  if (calls.length) goTo(calls.find((x) => x > (selected ?? -1)) ?? calls[0]);
}

// Events

function listen() {
  const canvas = byId("canvas");
  let press = null;
  canvas.onpointerdown = (event) => (press = { x: event.clientX, y: event.clientY, moved: 0 });
  addEventListener("pointermove", (event) => {
    if (!press || !event.buttons) return;
    const right = press.x - event.clientX, down = press.y - event.clientY;
    press = { x: event.clientX, y: event.clientY, moved: press.moved + Math.hypot(right, down) };
    pan(right, down);
  });
  addEventListener("click", (event) => {
    const isDrag = press?.moved > 4;
    press = null;
    if (isDrag || !canvas.contains(event.target)) return;
    const [, kind, number] = /^(item|far)(\d+)/.exec(event.target.closest("g")?.id) ?? [];
    if (kind === "far") goTo(Number(number));
    else select(kind ? Number(number) : null);
  });
  canvas.onwheel = (event) => {
    event.preventDefault();
    const unit = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) zoom(Math.exp((-event.deltaY * unit) / 300), event);
    else pan(event.deltaX * unit, event.deltaY * unit);
  };
  const keys = {
    "+": () => zoom(1.4), "=": () => zoom(1.4), "-": () => zoom(1 / 1.4),
    ArrowUp: () => pan(0, -80), ArrowDown: () => pan(0, 80),
    ArrowLeft: () => pan(-80, 0), ArrowRight: () => pan(80, 0),
    "/": () => byId("search").focus(),
  };
  addEventListener("keydown", (event) => {
    const isTyping = event.target === byId("search");
    const action = isTyping ? { Enter: nextMatch }[event.key] : keys[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
  addEventListener("resize", () => pan(0, 0));
  byId("search").oninput = search;
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("zoom-fit").onclick = fit;
}

document.title = byId("title").textContent = data.title;
data.stages.forEach(({ name, items }, index) => {
  const count = items.filter((item) => item.kind === "op").length;
  byId("stages").append(row([name.replace(/^relay-/, ""), `${count} ops`], () => showStage(index)));
});
if (data.kernels) showKernels(data.kernels);
listen();
showStage(data.shown);
