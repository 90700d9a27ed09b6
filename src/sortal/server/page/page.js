"use strict";
// Labels, column names and texts are users' own, so they only ever become text nodes.

const FAINTEST_MARK = 0.1; // Of the largest contribution, as in the terminal.
const byId = (id) => document.getElementById(id);
let model = null;
let latest = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function call(route, body) {
  const token = byId("token").value.trim();
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${bytes}` }) };
  const reply = await fetch(route, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The server did not answer. Check that it is still running.");
  });
  byId("unlock").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Error(token ? "That token is wrong." : "");
  if (!reply.ok) throw new Error((await reply.json().catch(() => ({}))).detail ?? `The server failed (${reply.status}).`);
  return reply.json();
}

async function attempt(work) {
  byId("problem").hidden = true;
  try {
    await work();
  } catch (error) {
    byId("answer").replaceChildren();
    Object.assign(byId("problem"), { textContent: error.message, hidden: !error.message });
  }
}

function field({ name, kind, choices }, index) {
  const input = element(kind === "text" ? "textarea" : "input", { id: `field-${index}`, dir: "auto" });
  const label = element("label", {}, name, input);
  if (choices) {
    input.setAttribute("list", `choices-${index}`);
    label.append(element("datalist", { id: `choices-${index}` }, ...choices.map((value) => element("option", { value }))));
  }
  return label;
}

// The file may have been replaced since the last question. The form is rebuilt only if it no longer fits.
async function describe() {
  const shape = (described) => JSON.stringify(described?.inputs.map(({ name, kind }) => [name, kind]));
  const found = await call("model");
  if (shape(found) !== shape(model)) {
    const pairs = { name: "Features, as NAME:NUMBER with spaces between", kind: "text" };
    byId("fields").replaceChildren(...(found.inputs.length ? found.inputs : [pairs]).map(field));
    byId("field-0").focus();
  }
  model = found;
  const { method, rows, labels, estimate } = model;
  const quality = estimate[estimate.metric];
  byId("about").textContent =
    `${method}, trained on ${rows.toLocaleString("en")} rows with ${labels.length.toLocaleString("en")} labels.` +
    (quality == null ? "" : ` Expected ${estimate.metric.replace("_", "-")}: ${quality.toFixed(3)}.`);
  byId("ask").hidden = false;
}

function typedRow() {
  if (model.inputs.length) {
    return Object.fromEntries(model.inputs.map(({ name }, index) => [name, byId(`field-${index}`).value]));
  }
  const pairs = byId("field-0").value.split(/\s+/).filter(Boolean);
  return Object.fromEntries(pairs.map((pair) => pair.match(/^(.*):(.+)$/)?.slice(1) ?? [pair, 1]));
}

function bars(rows) {
  const lines = rows.map(({ name, share, figure, className }) => {
    const bar = element("div", { className: "bar" });
    bar.style.width = `${100 * share}%`;
    return element("tr", { className }, element("td", {}, name), element("td", {}, bar), element("td", {}, figure));
  });
  return element("table", {}, ...lines);
}

function amounts(named) {
  const largest = Math.max(1e-12, ...named.map(([, amount]) => Math.abs(amount)));
  return bars(named.map(([name, amount]) => ({
    name,
    share: Math.abs(amount) / largest,
    figure: `${amount > 0 ? "+" : "−"}${Math.abs(amount).toFixed(2)}`,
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

function evidence(reasons, row) {
  const { label, assigned, against, contributions, training_rows: neighbours, approximation } = reasons;
  const texts = model.inputs.filter(({ name, kind }) => kind === "text" && row[name]?.trim());
  const described = ({ name, kind, value }) => (kind === "word" ? name : value == null ? `${name} is missing` : `${name} = ${value}`);
  return [
    element("h3", {}, `${assigned ? "Why" : "The closest is"} ${label}${against == null ? "" : `, rather than ${against}`}`),
    ...texts.map(({ name }) => highlighted(name, row[name], contributions)),
    amounts(contributions.map((part) => [described(part), part.amount])),
    ...(neighbours.length ? [element("h3", {}, "The training rows that counted most")] : []),
    amounts(neighbours.map((other) => [`row ${other.row} (${other.labels.join(", ")}) ${other.words.join(" ")}`, other.influence])),
    element("p", { className: "aside" }, approximation ?? ""),
  ];
}

const REFUSALS = { unsure: "Too unsure to answer", unfamiliar: "None of these: it is unlike any class" };

async function classify() {
  const turn = ++latest;
  await describe();
  const row = typedRow();
  const { predictions: [found], notices = [] } = await call("predict", JSON.stringify({ rows: [row], explain: true }));
  if (turn !== latest) return;
  const chances = Object.entries(found.probabilities).sort((a, b) => b[1] - a[1]);
  byId("answer").replaceChildren(
    element("h2", { dir: "auto" }, found.labels.join(", ") || REFUSALS[found.reason] || "No label"),
    bars(chances.map(([name, share]) => ({
      name, share, figure: `${(100 * share).toFixed(1)}%`, className: found.labels.includes(name) ? "assigned" : "",
    }))),
    ...notices.map((notice) => element("p", { className: "aside" }, notice)),
    ...found.explanation.reasons.flatMap((reasons) => evidence(reasons, row)),
  );
}

for (const [form, work] of [["unlock", describe], ["ask", classify]]) {
  byId(form).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(work);
  });
}
byId("ask").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask").requestSubmit();
});
attempt(describe);
