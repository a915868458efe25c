// Which part of the drawing is in view. A box is {x, y, width, height}, in the drawing's units.

const MARGIN = 20, LARGEST_SCALE = 6, SMALLEST_READABLE_SCALE = 0.7;

// The point of the drawing in the middle of the view, and the pixels to one of its units.
let camera = { x: 0, y: 0, scale: 1 };
let svg, bounds;

const shapeOf = (number) => svg.getElementById(`item${number}`);
const viewport = () => byId("canvas").getBoundingClientRect();

function parseDrawing(text) {
  const parsed = new DOMParser().parseFromString(text, "image/svg+xml");
  const drawing = document.importNode(parsed.documentElement, true);
  for (const title of drawing.querySelectorAll("title")) title.remove();
  // Without it, every shape's box is in the units of the view box.
  drawing.querySelector(".graph").removeAttribute("transform");
  return drawing;
}

function showDrawing(stage) {
  svg = stage.drawing ??= parseDrawing(stage.svg);
  byId("canvas").replaceChildren(svg);
  bounds = svg.querySelector(".graph").getBBox();
}

function visibleBox() {
  const view = viewport(), width = view.width / camera.scale, height = view.height / camera.scale;
  return { x: camera.x - width / 2, y: camera.y - height / 2, width, height };
}

function scaleToFit(box) {
  const { width, height } = viewport();
  return Math.min(width / (box.width + 2 * MARGIN), height / (box.height + 2 * MARGIN));
}

// The middle of the view never leaves the drawing.
function look(x, y, scale) {
  camera = {
    x: clamp(x, bounds.x, bounds.x + bounds.width),
    y: clamp(y, bounds.y, bounds.y + bounds.height),
    scale,
  };
  const box = visibleBox();
  svg.setAttribute("viewBox", `${box.x} ${box.y} ${box.width} ${box.height}`);
  showWindow(box);
}

function pan(right, down) {
  look(camera.x + right / camera.scale, camera.y + down / camera.scale, camera.scale);
}

// What lies under the pointer stays there.
function zoom(factor, pointer) {
  const view = viewport();
  const right = pointer ? pointer.clientX - view.left - view.width / 2 : 0;
  const down = pointer ? pointer.clientY - view.top - view.height / 2 : 0;
  const scale = clamp(camera.scale * factor, Math.min(scaleToFit(bounds), 0.3), LARGEST_SCALE);
  const shift = 1 / camera.scale - 1 / scale;
  look(camera.x + right * shift, camera.y + down * shift, scale);
}

function fit() {
  look(bounds.x + bounds.width / 2, bounds.y + bounds.height / 2, Math.min(scaleToFit(bounds), 1.3));
}

// A box that is too large to read whole shows its top left corner, where its title and time are.
function bringIntoView(shape) {
  const box = shape.getBBox(), view = viewport();
  const scale = clamp(scaleToFit(box), SMALLEST_READABLE_SCALE, Math.max(camera.scale, 0.9));
  const middle = (start, length, pixels) => start + Math.min(length / 2, pixels / scale / 2 - MARGIN);
  look(middle(box.x, box.width, view.width), middle(box.y, box.height, view.height), scale);
}

// A long graph would be too small to read, so it opens at its start.
function showStart() {
  if (scaleToFit(bounds) >= SMALLEST_READABLE_SCALE) return fit();
  const first = shapeOf(0)?.getBBox() ?? bounds;
  look(first.x + first.width / 2, first.y + viewport().height * 0.42, 1);
}
