// The strip beside the drawing: all of it, squeezed to fit, with a window on the part in view.

const miniatureOf = (number) => byId(`miniature-${number}`);

function rectangle(id) {
  const made = document.createElementNS(svg.namespaceURI, "rect");
  made.id = id;
  return made;
}

function place(shape, box) {
  for (const key of ["x", "y", "width", "height"]) shape.setAttribute(key, box[key]);
}

function showOverview(items) {
  const miniatures = items.flatMap((_, number) => {
    const shape = shapeOf(number);
    if (!shape) return [];
    const made = rectangle(`miniature-${number}`);
    place(made, shape.getBBox());
    made.setAttribute("fill", shape.querySelector("[fill]").getAttribute("fill"));
    return [made];
  });
  const whole = byId("overview");
  whole.setAttribute("viewBox", `${bounds.x} ${bounds.y} ${bounds.width} ${bounds.height}`);
  whole.replaceChildren(...miniatures, rectangle("window"));
}

const showWindow = (box) => place(byId("window"), box);

// Gives the class to these items, in the drawing and in the strip.
function markItems(className, numbers) {
  mark(svg, className, numbers.map(shapeOf));
  mark(byId("overview"), className, numbers.map(miniatureOf));
}

function listenToOverview() {
  const whole = byId("overview");
  whole.onpointerdown = whole.onpointermove = (event) => {
    if (event.type === "pointerdown") whole.setPointerCapture(event.pointerId);
    if (!whole.hasPointerCapture(event.pointerId)) return;
    const pointer = new DOMPoint(event.clientX, event.clientY);
    const { x, y } = pointer.matrixTransform(whole.getScreenCTM().inverse());
    look(x, y, camera.scale);
  };
}
