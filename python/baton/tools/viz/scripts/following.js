// Finds, in any stage, what was chosen in one.
//
// A choice is {stage, number, name}: an item, and the one of its source nodes that is followed.
// Each stage is compared with the choice itself, never with the stage that was shown before, so
// a merged op cannot lead from one of its sources to another.

const PREPARES_CONSTANTS = 0; // as in graph.py's Role

const isBox = (item) => ["fused", "offloaded", "region"].includes(item.kind);

const numbersOf = (stage, test) => stage.items.flatMap((item, x) => (test(item) ? [x] : []));

const usersOf = (stage, number) =>
  numbersOf(stage, (item) => !isBox(item) && item.operands.some(([source]) => source === number));

// A group stands for the op in it that does the most work.
function mainSource(stage, number) {
  const item = stage.items[number];
  const members = stage.items.filter((each) => each.parent === number && each.sources.length);
  const main = members.sort((a, b) => b.role - a.role)[0];
  return item.sources.length ? (main ?? item).sources[0] : undefined;
}

const choiceOf = (stage, number, name = mainSource(stage, number)) => ({ stage, number, name });

// The items of `stage` that are most like the chosen one. Each test only narrows those before it.
function candidates(choice, stage) {
  const chosen = choice.stage.items[choice.number];
  const isNamesake = (item) => item.kind === chosen.kind && item.title === chosen.title;
  if (choice.name === undefined) return numbersOf(stage, isNamesake);
  const isConstant = (item) => item.role === PREPARES_CONSTANTS;
  const scores = [
    (item) => isBox(item) === isBox(chosen),
    (item) => isConstant(item) === isConstant(chosen),
    isNamesake,
    (item) => item.role,
    (item) => item.type === chosen.type,
  ];
  let found = numbersOf(stage, (item) => item.sources.includes(choice.name));
  for (const score of scores) {
    const best = Math.max(...found.map((x) => score(stage.items[x])));
    found = found.filter((x) => Number(score(stage.items[x])) === best);
  }
  return found;
}

// The number in `stage` of what was chosen, or null. Equals are told apart by their order.
function counterpart(choice, stage) {
  if (stage === choice.stage) return choice.number;
  const found = candidates(choice, stage);
  const position = candidates(choice, choice.stage).indexOf(choice.number);
  return found[clamp(position, 0, found.length - 1)] ?? null;
}

// Where a choice would be in a stage that lacks it: the nearest item in the graph that is in both.
function nearestNeighbour(choice, stage) {
  const reached = new Set([choice.number]);
  for (const number of reached) {
    const found = counterpart(choiceOf(choice.stage, number), stage);
    if (found !== null && number !== choice.number) return found;
    const operands = choice.stage.items[number].operands.map(([x]) => x).filter((x) => x !== null);
    const members = numbersOf(choice.stage, (item) => item.parent === number);
    for (const next of [...members, ...usersOf(choice.stage, number), ...operands]) reached.add(next);
  }
  return null;
}

// Of the stages that have the choice, the one that is closest to `stage`.
function nearestStage(choice, stage) {
  const distance = (other) => Math.abs(data.stages.indexOf(other) - data.stages.indexOf(stage));
  const having = data.stages.filter((other) => counterpart(choice, other) !== null);
  return having.sort((a, b) => distance(a) - distance(b))[0];
}
