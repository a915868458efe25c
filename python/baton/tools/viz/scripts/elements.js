"use strict";
// Making the page's elements, and lists that the keyboard can walk.
// A model's text reaches the page only as text nodes, or escaped inside Graphviz's SVG.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function row(cells, onclick, isCurrent = false) {
  const made = element(onclick ? "button" : "div", "row", ...cells.map((x) => element("span", "", x)));
  made.onclick = onclick;
  made.classList.toggle("current", isCurrent);
  return made;
}

// Gives the class to these elements of `root`, and to no others.
function mark(root, className, elements) {
  for (const each of root.querySelectorAll(`.${className}`)) each.classList.remove(className);
  for (const each of elements) each?.classList.add(className);
}

// A list is one stop for Tab, however long it is. The arrows move inside it.

const entriesOf = (list) => [...list.querySelectorAll("button, tbody tr")];

function setTabStop(list, entry = list.querySelector(".current") ?? entriesOf(list)[0]) {
  for (const each of entriesOf(list)) each.tabIndex = each === entry ? 0 : -1;
}

function fill(list, children) {
  const hadFocus = list.contains(document.activeElement);
  list.replaceChildren(...children);
  list.scrollTop = 0;
  setTabStop(list);
  if (hadFocus) enter(list, { preventScroll: true });
}

function setCurrent(list, entry) {
  mark(list, "current", [entry]);
  if (!entry) return;
  setTabStop(list, entry);
  entry.scrollIntoView({ block: "nearest" });
}

function enter(list, options) {
  (list.querySelector('[tabindex="0"]') ?? list).focus(options);
}

function keysOfList(list) {
  const entries = entriesOf(list), position = entries.indexOf(document.activeElement);
  if (!entries.length) return {};
  const focusOn = (wanted) => () => {
    setTabStop(list, entries[clamp(wanted, 0, entries.length - 1)]);
    enter(list);
  };
  const press = () => entries[position]?.click();
  return {
    ArrowDown: focusOn(position + 1), ArrowUp: focusOn(position - 1),
    Home: focusOn(0), End: focusOn(Infinity), Enter: press, " ": press,
  };
}
