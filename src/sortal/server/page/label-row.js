// The row, and the classes to choose from.

import { byId, element, say } from "./dom.js";
import { ask, figure } from "./label-server.js";

const MOST_NEAR = 9, LIKELIEST = 4, MOST_BELOW = 500;
const BYLINE = ["authors", "journal", "year"];

const fold = (text) => text.toLowerCase().replaceAll("_", " ");
let listed = null;

// What a list says of its classes. One is found by its name, a synonym, or any class above it.
export async function fetchList() {
  if (listed) return;
  const found = new Map((await ask("listed")).map((one) => [one.label, one]));
  const above = ({ parent }) => (parent ? [parent, ...above(found.get(parent))] : []);
  for (const one of found.values()) one.others = [...one.synonyms, ...above(one)].map(fold);
  listed = found;
}

export function drawCells({ row: { cells }, status }) {
  const isPaper = cells.some(({ role }) => role === "title") && (status.find !== null || cells.some(({ name }) => /^abstract$/i.test(name)));
  byId("cells").className = isPaper ? "paper" : "";
  byId("cells").replaceChildren(...(isPaper ? asPaper(cells) : cells.map(({ name, value, role }) => element(
    "div", { className: role === "text" ? "prose" : role },
    ...(cells.length > 1 ? [element("small", {}, name)] : []), element("div", { dir: "auto" }, value.trim() || "(empty)"),
  ))));
}

function asPaper(cells) {
  const part = (className, text) => element("div", { className, dir: "auto" }, text);
  const having = (role) => cells.filter((cell) => cell.role === role);
  const details = having("detail").filter(({ value }) => value.trim());
  const byline = BYLINE.flatMap((name) => details.filter((cell) => cell.name.toLowerCase() === name));
  return [
    ...having("title").map(({ value }) => part("title", value.trim() || "(no title)")),
    ...(byline.length ? [part("detail", byline.map(({ value }) => value).join(" · "))] : []),
    ...having("text").map(({ name, value }) => part("prose", value.trim() || `(no ${name})`)),
    ...details.filter((cell) => !byline.includes(cell)).map(({ name, value }) => part("detail", `${name}: ${value}`)),
  ];
}

// The classes beside the row, and those below. Each keeps its place and its key. Of many, the likeliest come first too.
export function choicesFor({ classes, row }, typed) {
  const likeliest = row.likeliest.flatMap((name) => classes.filter((one) => one.name === name));
  if (!typed) return classes.length > MOST_NEAR ? [likeliest.slice(0, LIKELIEST), classes.slice(0, MOST_BELOW)] : [classes, []];
  const isExact = ({ name }) => fold(name) === fold(typed), words = fold(typed).split(/\s+/);
  const holds = (text) => words.every((word) => text.includes(word)), isNamed = ({ name }) => holds(fold(name));
  const matches = [...new Set([...likeliest, ...classes])]
    .filter((one) => isNamed(one) || listed?.get(one.name)?.others.some(holds))
    .sort((a, b) => (b.name === typed) - (a.name === typed) || isExact(b) - isExact(a) || isNamed(b) - isNamed(a))
    .map(({ name }) => ({ name, key: "" }));
  const added = matches.some(isExact) ? [] : [{ name: typed, key: "", isNew: true }];
  return [[...matches.slice(0, MOST_NEAR - 1), ...added], matches.slice(MOST_NEAR - 1, MOST_BELOW)];
}

export function drawChoices([near, below], { here, ticked, counts, choose }) {
  const items = [...near, ...below].map((choice, at) => element(
    "li",
    { id: `choice${at}`, role: "option", title: listed?.get(choice.name)?.description ?? "", className: at === here ? "here" : "", ariaSelected: `${ticked.has(choice.name)}`, onclick: () => choose(choice) },
    element("kbd", {}, choice.key),
    element("bdi", {}, choice.isNew ? `Add the class “${choice.name}”` : choice.name),
    element("small", { title: "Answers so far" }, Object.hasOwn(counts, choice.name) ? figure(counts[choice.name]) : ""),
  ));
  byId("choices").replaceChildren(...items.slice(0, near.length));
  byId("others").replaceChildren(...items.slice(near.length));
  say("described", listed?.get([...near, ...below][here]?.name)?.description ?? "");
  byId("rest").hidden = !below.length;
  byId("rest").firstElementChild.textContent = byId("filter").value.trim() ? "More that match" : below.length < MOST_BELOW ? "Every class" : "The first classes. Type to find any other";
  byId("filter").placeholder = near.length ? "Type to find or add a class" : "Type this row's class, and press Enter";
  byId("filter").setAttribute("aria-activedescendant", `choice${here}`);
  // It stays in view under a long text, unless it would hide most of that.
  const height = byId("answering").offsetHeight, isPinned = byId("answering").classList.toggle("pinned", height < innerHeight / 2);
  document.documentElement.style.scrollPaddingBottom = `${isPinned ? height : 0}px`; // Space must not scroll past the lines that it hides.
}
