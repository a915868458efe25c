// Finds items by the names of their source nodes and ops, and shows the part that matched.

const MOST_MATCHES_LISTED = 100;

// Each is a choice. Those of the stage in view come first, and then nodes that only others have.
let matches = [];

const searchedWords = () => byId("search").value.trim().toLowerCase();
const isMatch = (text) => text.toLowerCase().includes(searchedWords());

// The item that does a node's work comes before those that only serve it.
function matchesIn(stage, isWanted) {
  const found = stage.items.flatMap((item, number) => {
    if (isBox(item)) return [];
    const names = item.sources.filter((name) => isMatch(name) && isWanted(name));
    return names.map((name) => choiceOf(stage, number, name));
  });
  return [...byName(found).values()].flatMap((same) =>
    same.sort((a, b) => stage.items[b.number].role - stage.items[a.number].role));
}

function byName(choices) {
  const groups = new Map(choices.map(({ name }) => [name, []]));
  for (const each of choices) groups.get(each.name).push(each);
  return groups;
}

function findMatches() {
  const named = matchesIn(stage, () => true), numbers = new Set(named.map(({ number }) => number));
  const titled = numbersOf(stage, (item) => !isBox(item) && isMatch(item.title));
  const found = [...named, ...titled.filter((x) => !numbers.has(x)).map((x) => choiceOf(stage, x))];
  const seen = new Set(named.map(({ name }) => name));
  for (const other of data.stages) {
    for (const [name, [main]] of byName(matchesIn(other, (name) => !seen.has(name)))) {
      seen.add(name);
      found.push(main);
    }
  }
  // A whole name comes first, or "add" would be lost among "add_1" to "add_200".
  const isWhole = ({ name }) => name?.toLowerCase() === searchedWords();
  return found.sort((a, b) => isWhole(b) - isWhole(a));
}

function highlighted(text) {
  const start = text.toLowerCase().indexOf(searchedWords()), end = start + searchedWords().length;
  if (start < 0) return text;
  const found = element("mark", "", text.slice(start, end));
  return element("span", "", text.slice(0, start), found, text.slice(end));
}

function search() {
  matches = searchedWords() ? findMatches() : [];
  const here = new Set(matches.filter((x) => x.stage === stage).map(({ number }) => number));
  const elsewhere = matches.filter((x) => x.stage !== stage).length;
  const rows = matches.slice(0, MOST_MATCHES_LISTED).map((match) => {
    const { title, type } = match.stage.items[match.number];
    const cells = match.name === undefined ? [title, type] : [match.name, title];
    if (match.stage !== stage) cells[1] += ", not in this stage";
    return row(cells.map(highlighted), () => goTo(match));
  });
  const counts = [`${here.size} in this stage`];
  if (elsewhere) counts.push(`${elsewhere} only in others`);
  if (rows.length < matches.length) counts.push(`the first ${rows.length} are listed`);
  markItems("match", [...here]);
  byId("found").hidden = !searchedWords();
  fill(byId("found"), [element("div", "hint", counts.join("; ")), ...rows]);
  showNames();
}

const currentMatch = () =>
  matches.findIndex((x) => x.name === choice?.name && counterpart(x, stage) === selected);

function nextMatch(step) {
  const position = currentMatch() < 0 && step < 0 ? -1 : currentMatch() + step;
  if (matches.length) goTo(matches.at(position % matches.length));
}

// The end of `name` in `room` letters, or else the part that has the searched words.
function excerpt(name, room) {
  if (name.length <= room) return name;
  const found = searchedWords() ? name.toLowerCase().indexOf(searchedWords()) : -1;
  if (found < 0 || found > name.length - room) return `…${name.slice(1 - room)}`;
  if (found + searchedWords().length < room) return `${name.slice(0, room - 1)}…`;
  const start = found - Math.max(Math.floor((room - 2 - searchedWords().length) / 2), 0);
  return `…${name.slice(start, start + room - 2)}…`;
}

// A node has room for one of its sources. It shows that which is followed, or which was found.
function showNames() {
  const wanted = new Map(matches.filter((x) => x.stage === stage).reverse().map((x) => [x.number, x.name]));
  wanted.set(selected, choice?.name);
  stage.items.forEach((item, number) => {
    if (isBox(item) || !item.sources.length) return;
    const lines = [...shapeOf(number).querySelectorAll("text")], line = lines.at(-1);
    for (const each of lines) each.dataset.drawn ??= each.textContent;
    const room = Math.max(...lines.map((each) => each.dataset.drawn.length));
    const others = item.sources.length > 1 ? ` +${item.sources.length - 1}` : "";
    const name = wanted.get(number);
    line.textContent = name ? excerpt(name, room - others.length) + others : line.dataset.drawn;
  });
}
