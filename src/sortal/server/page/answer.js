// An answer as elements: the labels, the reason, the probabilities against their cuts, and the evidence.

import { element } from "./dom.js";
import { cutOf, digitsFor, expectedCost, favourite, percent, quoted, reason } from "./wording.js";

const FAINTEST_MARK = 0.1; // Of the largest contribution, as in the terminal.
const LIKELIEST_SHOWN = 5;
// Of one row, these notices only count what its notes say better.
const COUNTS = /^Treated as unknown: |^The model knows none of the |^The encoder missed |is empty in every row of the data\.$/;
const REFUSALS = { unsure: "Too unsure to answer", unfamiliar: "None of these: it is unlike any class" };

function key(entries) {
  return element("p", { className: "key" }, ...entries.map(([className, text]) => element("span", {}, element("i", { className }), text)));
}

function line({ name, share, cut, figures, className }) {
  const bar = element("div", { className: "bar" });
  const track = element("div", { className: "track" }, bar);
  bar.style.width = `${100 * share}%`;
  if (cut != null) track.appendChild(element("div", { className: "cut" })).style.left = `${100 * Math.min(cut, 1)}%`;
  return element("tr", { className }, ...[name, track, ...figures].map((cell) => element("td", {}, cell)));
}

// The heading and the cells of what the rule holds against the probabilities, or null if it holds nothing.
function ruleColumn(rule, probabilities, digits) {
  if (rule.kind === "costs") return ["Expected cost", (label) => expectedCost(rule, probabilities, label).toFixed(2)];
  if (rule.kind === "weights") return ["Weight", (label) => `× ${rule.weights[label].toFixed(2)}`];
  if (!rule.cuts && !rule.abstain_below) return null;
  return ["Cut", (label) => (cutOf(rule, label) == null ? "" : percent(cutOf(rule, label), digits))];
}

function probabilityTable(rule, found, chances, digits) {
  const column = ruleColumn(rule, found.probabilities, digits);
  const rows = chances.map(([name, share]) => ({
    name,
    share,
    cut: cutOf(rule, name),
    figures: [percent(share, digits), ...(column ? [column[1](name)] : [])],
    className: found.labels.includes(name) ? "assigned" : "",
  }));
  const headings = ["", "", "Probability", ...(column ? [column[0]] : [])].map((text) => element("th", { scope: "col" }, text));
  return [
    element("table", { className: "chances" }, element("tr", {}, ...headings), ...rows.map(line)),
    key([
      ...(found.labels.length ? [["given", "The answer"]] : []),
      ...(rows.some(({ className }) => !className) ? [["", "Not given"]] : []),
      ...(rows.some(({ cut }) => cut != null) ? [["tick", "The cut to pass"]] : []),
    ]),
  ];
}

function amounts(named) {
  const largest = Math.max(1e-12, ...named.map(([, amount]) => Math.abs(amount)));
  return element("table", {}, ...named.map(([name, amount]) => line({
    name,
    share: Math.abs(amount) / largest,
    figures: [`${amount > 0 ? "+" : "−"}${Math.abs(amount).toFixed(2)}`],
    className: amount > 0 ? "for" : "against",
  })));
}

function highlighted(column, text, contributions) {
  const characters = Array.from(text); // Places count code points, not UTF-16 units.
  const faintest = FAINTEST_MARK * Math.max(0, ...contributions.map(({ amount }) => Math.abs(amount)));
  const marks = contributions
    .filter(({ amount }) => Math.abs(amount) >= faintest)
    .flatMap(({ amount, places = [] }) => places.filter((place) => place.column === column).map((place) => ({ ...place, amount })))
    .sort((a, b) => a.start - b.start);
  const paragraph = element("p", { className: "text", dir: "auto" });
  let done = 0;
  for (const { start, end, amount } of marks) {
    if (end <= done) continue;
    const run = characters.slice(Math.max(start, done), end).join("");
    paragraph.append(characters.slice(done, start).join(""), element("mark", { className: amount > 0 ? "for" : "against" }, run));
    done = end;
  }
  paragraph.append(characters.slice(done).join(""));
  return paragraph;
}

function evidence(reasons, inputs, row) {
  const { label, assigned, against, contributions, training_rows: neighbours, approximation } = reasons;
  if (!contributions.length && !neighbours.length) return [];
  const texts = inputs.filter(({ name, kind }) => kind === "text" && row[name]?.trim());
  const described = ({ name, kind, value }) => (kind === "word" ? name : value == null ? `${name} is missing` : `${name} = ${value}`);
  const subject = assigned ? quoted(label) : `the likeliest, ${quoted(label)}`;
  return [
    element("h3", {}, `The evidence on ${subject}${against == null ? "" : `, compared with ${quoted(against)}`}`),
    key([["for", `Speaks for ${quoted(label)}`], ["against", "Speaks against it"]]),
    ...texts.map(({ name }) => highlighted(name, row[name], contributions)),
    amounts(contributions.map((part) => [described(part), part.amount])),
    ...(neighbours.length ? [element("h3", {}, "The training rows that counted most")] : []),
    amounts(neighbours.map((other) => [`row ${other.row} (${other.labels.join(", ")}) ${other.words.join(" ")}`, other.influence])),
    element("p", { className: "aside" }, approximation ?? ""),
  ];
}

// The request's `top`. Costs and weights can only be worked through with every probability.
export function topFor(model) {
  const kinds = Object.values(model.targets ?? [model]).map(({ rule }) => rule.kind);
  return kinds.includes("costs") || kinds.includes("weights") ? "all" : LIKELIEST_SHOWN;
}

export function answer(model, row, { predictions: [found], notices = [] }) {
  if (!model.targets) return oneAnswer(model, row, found, notices);
  return Object.entries(model.targets).map(([name, own], place) => element(
    "section",
    { className: "question" },
    element("p", { className: "aside", dir: "auto" }, name),
    ...oneAnswer({ ...own, inputs: model.inputs }, row, found.targets[name], place ? [] : notices, `reason-${place}`),
  ));
}

function pathTable({ abstain_below: cut }, { path, path_probabilities: chances }) {
  const rows = path.map((name, level) => line({ name, share: chances[level], cut, figures: [percent(chances[level])], className: "assigned" }));
  return path.length ? [element("table", { className: "chances path" }, ...rows), element("h3", {}, "The likeliest labels")] : [];
}

function oneAnswer(model, row, found, notices, reasonId = "reason") {
  const rule = found.path ? { ...model.rule, abstain_below: null } : model.rule;
  const all = Object.entries(found.probabilities).sort((a, b) => b[1] - a[1]);
  const named = found.reason === "unsure" ? [favourite(rule, all)] : found.labels;
  const chances = all.filter(([label], rank) => rank < LIKELIEST_SHOWN || named.includes(label));
  if (rule.kind === "mean") chances.sort(([a], [b]) => model.labels.indexOf(a) - model.labels.indexOf(b));
  const digits = digitsFor(rule, chances);
  const notes = [...(found.notes ?? []), ...notices.filter((notice) => !COUNTS.test(notice))];
  return [
    element("h2", { dir: "auto" }, (found.path?.join(" › ") ?? found.labels.join(", ")) || REFUSALS[found.reason] || "No label"),
    element("p", { id: reasonId }, reason(model, found, chances, digits)),
    ...(notes.length ? [element("p", { className: "note" }, notes.join(" "))] : []),
    ...(found.path ? pathTable(model.rule, found) : []),
    ...probabilityTable(rule, found, chances, digits),
    ...found.explanation.reasons.flatMap((reasons) => evidence(reasons, model.inputs, row)),
  ];
}
