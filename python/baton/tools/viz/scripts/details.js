// The panel that describes the selection.

const section = (title, rows) => (rows.length ? [element("h2", "", title), ...rows] : []);
const linkTo = (number, type) => row([stage.items[number].title, type], () => goToItem(number));

function showDetails(neighbour) {
  const hint = element("p", "hint", "Click a node or a box for its shapes, attributes, sources and IR.");
  const isAbsent = choice && selected === null;
  fill(byId("details"), isAbsent ? describeAbsence(neighbour) : choice ? describe(selected) : [hint]);
}

// The item stays the same, so the panel keeps its place.
function follow(name) {
  const { scrollTop } = byId("details");
  choose(choiceOf(stage, selected, name));
  byId("details").scrollTop = scrollTop;
}

function describe(number) {
  const item = stage.items[number], kernel = data.kernels?.rows[item.kernel];
  const timing = kernel && [
    row(["its whole group", `${milliseconds(item.milliseconds)} ms`]),
    row(["of peak", percent(kernel.fraction_of_peak)]),
    row([kernel.schedule]),
  ];
  const source = (name) => row([name], () => follow(name), name === choice.name);
  return [
    element("h1", "", item.title),
    item.type,
    ...section("Time", timing ?? []),
    ...section(item.sources.length > 1 ? "Sources: choose one to follow" : "Source", item.sources.map(source)),
    ...section("Operands", item.operands.map(([x, type]) => (x === null ? row([type]) : linkTo(x, type)))),
    ...section("Users", usersOf(stage, number).map((x) => linkTo(x, stage.items[x].type))),
    ...section("Attributes", Object.entries(item.attributes).map((pair) => row(pair))),
    ...section("IR", item.ir ? [element("pre", "", item.ir)] : []),
  ];
}

function describeAbsence(neighbour) {
  const other = nearestStage(choice, stage);
  const { title } = other.items[counterpart(choice, other)];
  const isEarlier = data.stages.indexOf(other) < data.stages.indexOf(stage);
  return [
    element("h1", "", title),
    element("p", "notice", "Not in this stage. It stays selected in those that have it."),
    ...section("Source", choice.name === undefined ? [] : [row([choice.name], null, true)]),
    ...section(isEarlier ? "Last seen in" : "First seen in", [row([stageName(other)], () => showStage(other))]),
    ...section("Nearest here", neighbour === null ? [] : [linkTo(neighbour, stage.items[neighbour].type)]),
  ];
}
