"use strict";
// A row's state is its list of labels, "skipped", or null. The pool's text only ever becomes text nodes.

const $ = (id) => document.getElementById(id);
const MOST_KEYS = 9;
const tab = `${Math.random()}`;
const steps = [];
let view = null, choices = [], here = -1, ticked = new Set(), busy = false, isDetour = false, found = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function ask(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
  const sent = body && { method: "POST", body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } };
  const reply = await fetch(path, sent || { headers }).catch(() => {
    const unsure = body ? ", so this answer is not confirmed" : "";
    throw new Error(`Sortal is not answering${unsure}. Run the same command again, and go on from here.`);
  });
  if (reply.ok) return reply.json();
  if (reply.status === 401) {
    $("desk").hidden = true;
    $("unlock").hidden = false;
    $("token").focus();
    throw new Error(token ? "That token is wrong." : "Enter the token that SORTAL_TOKEN was set to.");
  }
  const detail = await reply.json().then((said) => said.detail, () => reply.statusText);
  throw Object.assign(new Error(typeof detail === "string" ? detail : reply.statusText), { status: reply.status });
}

// One thing at a time, so that a key pressed twice cannot label a row that nobody has seen.
async function act(work) {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  try {
    await work();
    $("problem").hidden = true;
  } catch (error) {
    Object.assign($("problem"), { textContent: error.message, hidden: false });
    $("saved").textContent = "";
    if (error.status === 409) await show(view.row?.row).catch(() => {});
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
  }
}

async function show(row) {
  view = await ask(`view?${new URLSearchParams(row === undefined ? { tab } : { tab, row })}`);
  isDetour = row !== undefined;
  $("unlock").hidden = true;
  $("desk").hidden = false;
  $("done").hidden = view.row !== null;
  $("work").hidden = $("skip").hidden = view.row === null;
  $("save").hidden = !view.multi_label || view.row === null;
  $("back").hidden = !isDetour;
  $("file").textContent = view.file;
  drawOverview(view);
  if (view.row === null) return;
  const { cells, state } = view.row;
  $("title").textContent = `Row ${(view.row.row + 1).toLocaleString("en")}${state ? `, now ${worded(state)}` : ""}`;
  $("cells").replaceChildren(...cells.map(({ name, value, is_text }) => element(
    "div", { className: is_text ? "wide" : "" },
    ...(cells.length > 1 ? [element("small", {}, name)] : []), element("div", { dir: "auto" }, value.trim() || "(empty)"),
  )));
  $("cells").scrollTop = 0;
  ticked = new Set(Array.isArray(state) ? state : []);
  $("filter").value = "";
  drawChoices();
  // On a touch screen, the keyboard would cover the classes.
  if (!matchMedia("(pointer: coarse)").matches) $("filter").focus({ preventScroll: true });
  scrollTo(0, 0);
}

const worded = (state) => (Array.isArray(state) ? state.join(", ") || "no labels" : state);

function drawOverview({ status, recent }) {
  view.recent = recent;
  $("progress").textContent = status.progress;
  $("verdict").textContent = status.verdict;
  $("share").value = status.answered / (status.answered + status.skipped + status.remaining);
  $("undo").disabled = !steps.length && !recent.length;
  const curve = status.learning_curve;
  $("curve").hidden = !curve;
  $("curve").lastChild.replaceChildren(...(curve?.sizes ?? []).map((size, at) => {
    const bar = element("div", { className: "bar" });
    bar.style.width = `${100 * curve.scores[at]}%`;
    const cells = [`${size.toLocaleString("en")} rows`, bar, `${Math.round(100 * curve.scores[at])}%`];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  }));
  if (!$("rows").contains(document.activeElement) || busy) drawRows();
}

function drawRows() {
  const rows = found ?? view.recent;
  const titles = found ? ["No row has all those words", "The first rows found"] : ["No answers yet", "Latest answers: open one to change it"];
  $("listed").textContent = titles[+(rows.length > 0)];
  $("rows").replaceChildren(...rows.map(({ row, state, excerpt }) => element("li", {}, element(
    "button", { onclick: () => act(() => show(row)) },
    element("b", {}, worded(state) ?? ""), element("bdi", {}, excerpt.trim() || "(empty)"),
  ))));
}

function drawChoices(keepsPlace = false) {
  const typed = $("filter").value.trim(), fold = (text) => text.toLowerCase().replaceAll("_", " ");
  const isExact = (name) => fold(name) === fold(typed), words = fold(typed).split(/\s+/);
  const names = [...new Set([...view.row.likeliest, ...view.classes])]
    .filter((name) => words.every((word) => fold(name).includes(word)))
    .sort((a, b) => (b === typed) - (a === typed) || isExact(b) - isExact(a));
  // Among few classes each keeps its key, so that a change of order cannot trip the fingers.
  const keyed = view.classes.length <= MOST_KEYS ? view.classes : names.slice(0, MOST_KEYS);
  const hasKeys = !typed && !view.classes.some((name) => /^\d/.test(name));
  choices = names.map((name) => ({ name, key: hasKeys && keyed.includes(name) ? `${keyed.indexOf(name) + 1}` : "" }));
  if (typed && !names.some(isExact)) choices.push({ name: typed, key: "", isNew: true });
  if (!keepsPlace) here = view.multi_label && !typed ? -1 : 0;
  $("choices").replaceChildren(...choices.map((choice, at) => element(
    "li",
    { id: `choice${at}`, role: "option", className: at === here ? "here" : "", ariaSelected: `${ticked.has(choice.name)}`, onclick: () => choose(choice) },
    element("kbd", {}, choice.key),
    element("bdi", {}, choice.isNew ? `Add the class “${choice.name}”` : choice.name),
    element("small", {}, choice.isNew ? "" : `${view.status.counts[choice.name] ?? 0} so far`),
  )));
  $("filter").placeholder = view.classes.length ? "Type to find or add a class" : "Type this row's class, and press Enter";
  $("filter").setAttribute("aria-activedescendant", `choice${here}`);
  if (keepsPlace) $(`choice${here}`)?.scrollIntoView({ block: "nearest" });
  else $("choices").scrollTop = 0;
}

function choose({ name, isNew }) {
  if (!view.multi_label) return change([name]);
  return act(async () => {
    if (isNew) {
      await ask("classes", { name });
      view.classes.push(name);
    }
    if (!ticked.delete(name)) ticked.add(name);
    $("title").textContent = `Row ${(view.row.row + 1).toLocaleString("en")}: ${worded([...ticked])}, not yet saved`;
    $("filter").value = "";
    drawChoices();
  });
}

function change(wanted) {
  return act(async () => {
    const { row, state } = view.row;
    const saved = await ask("change", { row, seen: state, wanted });
    steps.push({ row, before: state, after: saved });
    $("saved").textContent = `${wanted === "skipped" ? "Skipped" : "Saved"} row ${(row + 1).toLocaleString("en")}${wanted === "skipped" ? "" : `: ${worded(saved)}`}.`;
    found?.forEach((one) => one.row === row && (one.state = saved));
    await show();
  });
}

function undo() {
  const [latest] = view.recent, step = steps.at(-1) ?? (latest && { row: latest.row, before: null, after: latest.state });
  return step && act(async () => {
    await ask("change", { row: step.row, seen: step.after, wanted: step.before }).catch((error) => {
      if (error.status === 409) steps.pop();
      throw error;
    });
    steps.pop();
    $("saved").textContent = `Took back “${worded(step.after)}”.`;
    await show(step.row);
  });
}

// Skipping a row that has an answer would erase it.
const skip = () => (Array.isArray(view.row.state) ? act(show) : change("skipped"));

document.addEventListener("keydown", (event) => {
  const { key, target } = event, isEmpty = !$("filter").value;
  if (!view || $("desk").hidden || event.altKey || event.isComposing) return;
  let work = null;
  if (target === $("words") || $("rows").contains(target)) {
    const stops = [$("words"), ...$("rows").querySelectorAll("button")], at = stops.indexOf(target);
    const next = { ArrowDown: stops[at + 1], ArrowUp: stops[at - 1], Escape: $("filter"), Enter: at ? null : stops[1] }[key];
    work = next && (() => next.focus());
  } else if (event.ctrlKey || event.metaKey) work = key === "z" && isEmpty ? undo : null;
  else if (key === "ArrowLeft" && isEmpty) work = undo;
  else if (key === "/" && isEmpty) work = () => $("words").focus();
  else if (!view.row || target.closest("button, summary, #cells")) work = null;
  else if (key === "ArrowRight" && isEmpty) work = skip;
  else if (key === "Escape") work = isEmpty ? () => act(show) : () => (($("filter").value = ""), drawChoices());
  else if (key === "Enter") work = choices[here] ? () => choose(choices[here]) : view.multi_label ? $("save").onclick : null;
  else if (key === "ArrowDown" || key === "ArrowUp") {
    here = Math.max(view.multi_label ? -1 : 0, Math.min(choices.length - 1, here + (key === "ArrowDown" ? 1 : -1)));
    drawChoices(true);
    return event.preventDefault();
  } else if (choices.some((choice) => choice.key === key)) work = () => choose(choices.find((choice) => choice.key === key));
  if (!work) return;
  event.preventDefault();
  if (!event.repeat) work();
});

$("filter").oninput = () => drawChoices();
$("save").onclick = () => change([...ticked]);
$("skip").onclick = skip;
$("undo").onclick = undo;
$("back").onclick = () => act(show);
$("words").oninput = async () => {
  const words = $("words").value.trim().slice(0, 500);
  const rows = words ? await ask(`search?${new URLSearchParams({ words })}`).catch(() => []) : null;
  if (words !== $("words").value.trim().slice(0, 500)) return;
  found = rows;
  drawRows();
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  act(show);
};
// The estimate comes some time after the answers that it is made from.
setInterval(async () => {
  const before = view, overview = view && !busy && !document.hidden && !$("desk").hidden && (await ask("overview").catch(() => null));
  if (overview && view === before && !busy && overview.status.verdict + overview.status.progress !== $("verdict").textContent + $("progress").textContent) drawOverview(overview);
}, 2000);
act(show);
