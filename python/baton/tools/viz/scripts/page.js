// The stage in view and the selection, and the events that change them.

const data = JSON.parse(byId("data").textContent);

// The user's choice outlives the stage. `selected` is its number in this one, if it is here.
let stage, choice = null, selected = null;

const stageName = ({ name }) => name.replace(/^relay-/, "");

function showStage(wanted) {
  stage = wanted;
  selected = null;
  showDrawing(stage);
  showOverview(stage.items);
  setCurrent(byId("stages"), byId("stages").children[data.stages.indexOf(stage)]);
  search();
  const shape = shapeOf(choose(choice));
  if (shape) bringIntoView(shape);
  else showStart();
}

function stepStage(step) {
  const next = data.stages[data.stages.indexOf(stage) + step];
  if (next) showStage(next);
}

// Gives the number of the item that marks the choice's place in this stage, or null.
function choose(wanted) {
  choice = wanted;
  selected = choice && counterpart(choice, stage);
  const neighbour = choice && selected === null ? nearestNeighbour(choice, stage) : null;
  markItems("current", [selected]);
  markItems("neighbour", [neighbour]);
  const arrows = svg.querySelectorAll(`[id^="arrow${selected}-"], [id^="arrow"][id$="-${selected}"]`);
  for (const arrow of arrows) arrow.classList.add("current");
  setCurrent(byId("kernels"), entriesOf(byId("kernels"))[stage.items[selected]?.kernel]);
  setCurrent(byId("found"), entriesOf(byId("found"))[currentMatch()]);
  showNames();
  showDetails(neighbour);
  return selected ?? neighbour;
}

function goTo(wanted) {
  const shape = shapeOf(choose(wanted));
  if (shape) bringIntoView(shape);
}

// Of an item's sources, the one to follow is that which it shows.
function choiceHere(number) {
  const { sources } = stage.items[number];
  const found = matches.find((match) => match.stage === stage && match.number === number);
  return choiceOf(stage, number, number === selected && sources.length ? choice.name : found?.name);
}

const goToItem = (number) => goTo(choiceHere(number));

function listenToPointer() {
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
    if (kind === "far") goToItem(Number(number));
    else choose(kind ? choiceHere(Number(number)) : null);
  });
  canvas.parentElement.onwheel = (event) => {
    event.preventDefault();
    const unit = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) zoom(Math.exp((-event.deltaY * unit) / 300), event);
    else pan(event.deltaX * unit, event.deltaY * unit);
  };
}

const PAGE_KEYS = {
  "[": () => stepStage(-1), "]": () => stepStage(1),
  "+": () => zoom(1.4), "=": () => zoom(1.4), "-": () => zoom(1 / 1.4), 0: fit,
  "/": () => byId("search").select(), k: () => enter(byId("kernels")), d: () => enter(byId("details")),
};
const GRAPH_KEYS = {
  ArrowUp: () => pan(0, -80), ArrowDown: () => pan(0, 80),
  ArrowLeft: () => pan(-80, 0), ArrowRight: () => pan(80, 0),
  PageUp: () => pan(0, -0.9 * viewport().height), PageDown: () => pan(0, 0.9 * viewport().height),
  Escape: () => choose(null),
};

// What each key does where the focus is.
function keysFor({ target, shiftKey }) {
  const leave = { Escape: () => byId("canvas").focus() };
  if (target === byId("search")) {
    return { ...leave, Enter: () => nextMatch(shiftKey ? -1 : 1), ArrowDown: () => enter(byId("found")) };
  }
  const list = target.closest(".list");
  return { ...PAGE_KEYS, ...(list ? { ...leave, ...keysOfList(list) } : GRAPH_KEYS) };
}

function listenToKeys() {
  addEventListener("keydown", (event) => {
    const action = keysFor(event)[event.key];
    // Many keyboards type brackets with AltGr, which Windows reports as Ctrl and Alt.
    const isBrowsers = event.metaKey || (event.ctrlKey && !event.altKey);
    if (!action || isBrowsers || event.isComposing) return;
    event.preventDefault();
    action();
  });
}

document.title = byId("title").textContent = data.title;
fill(byId("stages"), data.stages.map((each) => {
  const count = each.items.filter((item) => item.kind === "op").length;
  return row([stageName(each), `${count} ops`], () => showStage(each));
}));
if (data.kernels) showKernels(data.kernels);
showStage(data.stages[data.shown]);

listenToPointer();
listenToOverview();
listenToKeys();
addEventListener("resize", () => pan(0, 0));
byId("search").oninput = () => {
  search();
  setCurrent(byId("found"), entriesOf(byId("found"))[currentMatch()]);
};
byId("zoom-in").onclick = PAGE_KEYS["+"];
byId("zoom-out").onclick = PAGE_KEYS["-"];
byId("zoom-fit").onclick = fit;
