// The labelling page's course: show a row, take its answer, and go on.

import { byId, element, say } from "./dom.js";
import { drawOverview, listen, noteState, searchAgain } from "./label-aside.js";
import { choicesFor, drawCells, drawChoices, fetchList } from "./label-row.js";
import { ask, figure, isSame, named, post, worded } from "./label-server.js";
import { Unreachable, untilBack } from "./reach.js";

// In milliseconds. Sooner than this after a tap, or after a row appears, a tap was not meant for that row.
const DOUBLE_TAP = 500, GLANCE = 250;
const DOWN = "Sortal does not answer. If it has stopped, run the same command again. This page will go on when it is back.";

// A reload keeps the tab's own answers to take back. A copy of the tab gets a copy of its storage, and must not.
const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
const { tab, steps } = (isReload && JSON.parse(sessionStorage.getItem("tab"))) || { tab: `${Math.random()}`, steps: [] };
addEventListener("pagehide", () => sessionStorage.setItem("tab", JSON.stringify({ tab, steps })));

let view = null, choices = [], here = -1, ticked = new Set();
let busy = false, settling = null, isDown = false, isDetour = false;
let isSpent = false; // The row on show has had its answer, and the next has yet to come.
let unconfirmed = null; // A change that was sent, and got no reply.

const tell = (text) => (byId("saved").textContent = text);
const mark = () => (document.body.ariaBusy = `${busy || settling !== null}`);
const labelsOf = ({ state }) => (Array.isArray(state) ? state : []);
const isUnsaved = () => Boolean(view?.row && view.multi_label && !isSpent && !isSame([...ticked], labelsOf(view.row)));
const mayLeave = () => !isUnsaved() || confirm(`“${worded([...ticked])}” is not saved for this row. Leave it without saving?`);

// One thing at a time.
async function act(work) {
  if (busy || isDown) return;
  busy = true;
  mark();
  try {
    await work();
    if (!isDown) say("problem", "");
  } catch (error) {
    fail(error);
    if (error.status === 409) await showAgain().catch(fail);
  } finally {
    busy = false;
    mark();
  }
}

function fail(error) {
  if (!isSpent) tell("");
  if (!(error instanceof Unreachable)) return say("problem", error.message);
  say("problem", unconfirmed ? `Your answer is not confirmed. ${DOWN}` : DOWN);
  if (isDown) return;
  isDown = true;
  (async () => {
    do await untilBack();
    while (busy);
    isDown = false;
    act(recover);
  })();
}

async function recover() {
  searchAgain();
  if (!unconfirmed) return showAgain();
  const { sent, done } = unconfirmed;
  const { row } = await ask("view", { tab, ...named(sent) }).catch((error) => {
    if (!(error instanceof Unreachable)) unconfirmed = null;
    throw error;
  });
  unconfirmed = null;
  if (isSame(row.state, sent.wanted)) return done(row.state);
  await showAgain();
  throw new Error("Sortal is back. Your last answer was not saved, so give it again.");
}

async function showAgain() {
  if (!view?.row || isSpent) return show();
  await show(view.row, isDetour).catch(async (error) => {
    if (error.status !== 409) throw error;
    await show();
    tell("The row that was on show is no longer in the pool.");
  });
}

async function show(row, detours = Boolean(row)) {
  const next = await ask("view", { tab, ...(row && named(row)) });
  await fetchList();
  const isSameRow = view?.row && view.row.key === next.row?.key && !isSpent, keepsTicks = isSameRow && isUnsaved();
  [view, isDetour, isSpent] = [next, detours, false];
  byId("unlock").hidden = true;
  byId("desk").hidden = false;
  byId("done").hidden = view.row !== null;
  byId("work").hidden = byId("choosing").hidden = byId("rest").hidden = byId("skip").hidden = view.row === null;
  byId("save").hidden = !view.multi_label || view.row === null;
  byId("back").hidden = !isDetour;
  byId("undo").disabled = !steps.length;
  byId("file").textContent = view.file;
  drawOverview(view);
  if (view.row === null) return;
  ticked = new Set(keepsTicks ? [...ticked].filter(isClass) : labelsOf(view.row));
  drawCells(view);
  startChoosing();
  if (isSameRow) return;
  scrollTo(0, 0);
  if (!byId("editor").contains(document.activeElement)) document.activeElement.blur();
}

const isClass = (name) => view.classes.some((one) => one.name === name);

function startChoosing() {
  byId("filter").value = "";
  byId("filter").blur();
  redraw();
}

function redraw(keepsPlace = false) {
  const { row, state, likeliest } = view.row, typed = byId("filter").value.trim(), lists = choicesFor(view, typed);
  choices = lists.flat();
  // In a search, the ranking is no guess at the answer.
  const guess = view.multi_label || view.status.find !== null ? -1 : choices.findIndex(({ name }) => name === likeliest[0]);
  if (!keepsPlace) here = typed ? 0 : guess;
  const note = isUnsaved() ? `: ${worded([...ticked])}, not yet saved` : state ? `, now ${worded(state)}` : "";
  byId("title").textContent = `Row ${figure(row + 1)}${note}`;
  drawChoices(lists, { here, ticked, counts: view.status.counts, choose });
}

function choose({ name, isNew }) {
  if (settling !== null) return;
  act(async () => {
    if (isNew) await post("classes", { old: null, new: name });
    if (!view.multi_label) return answer([name]);
    if (!ticked.delete(name)) ticked.add(name);
    if (isNew) await showAgain();
    else startChoosing();
  });
}

async function send(sent, done) {
  const saved = await post("change", sent).catch((error) => {
    if (error instanceof Unreachable) unconfirmed = { sent, done };
    throw error;
  });
  await done(saved);
}

function answer(wanted) {
  const { row, key, state } = view.row, tapped = performance.now();
  return send({ row, key, seen: state, wanted }, async (saved) => {
    steps.push({ row, key, before: state, after: saved });
    noteState({ key }, saved);
    isSpent = true;
    tell(Array.isArray(saved) ? `Saved row ${figure(row + 1)}: ${worded(saved)}.` : `Skipped row ${figure(row + 1)}.`);
    await show();
    settling = setTimeout(() => ((settling = null), mark()), Math.max(GLANCE, tapped + DOUBLE_TAP - performance.now()));
  });
}

const save = () => settling === null && act(() => answer([...ticked]));
const leaveFor = (row) => !busy && !isDown && (row?.key === view.row?.key || mayLeave()) && act(() => {
  if (row?.key !== view.row?.key) ticked = new Set(view.row ? labelsOf(view.row) : []);
  return show(row);
});

function skip() {
  const { state } = view.row;
  if (settling !== null) return;
  if (Array.isArray(state) || state === "skipped twice") leaveFor(); // Skipping it would erase its answer.
  else if (!busy && !isDown && mayLeave()) act(() => answer(state ? "skipped twice" : "skipped"));
}

function undo() {
  const step = steps.at(-1);
  if (!step || busy || isDown || !mayLeave()) return;
  act(() => send({ ...named(step), seen: step.after, wanted: step.before }, (state) => {
    steps.pop();
    noteState(step, state);
    isSpent = true;
    tell(`Took back “${worded(step.after)}”.`);
    return show(step);
  }).catch((error) => {
    if (error.status === 409 && steps.at(-1) === step) steps.pop();
    throw error;
  }));
}

function changeClass(old, name) {
  const answers = `${figure(view.status.counts[old])} ${view.status.counts[old] === 1 ? "answer" : "answers"}`;
  const question = name === null ? `Remove “${old}”, and take it out of ${answers}?` : isClass(name) && `Merge “${old}”, with ${answers}, into “${name}”?`;
  if (name === old || (question && !confirm(`${question} This cannot be undone.`))) return;
  act(async () => {
    await post("classes", { old, new: name });
    const changed = (state) => {
      const left = Array.isArray(state) && [...new Set(state.map((label) => (label === old ? name : label)))].filter((label) => label !== null).sort();
      return !left ? state : left.length || view.multi_label ? left : null;
    };
    const kept = steps.map((step) => ({ ...step, before: changed(step.before), after: changed(step.after) }));
    steps.splice(0, steps.length, ...kept.filter(({ before, after }) => !isSame(before, after)));
    ticked = new Set(changed([...ticked]));
    byId("new").value = "";
    document.activeElement.blur();
    tell(name === null ? `Removed “${old}”.` : `“${old}” is now “${name}”.`);
    searchAgain();
    await showAgain();
  });
}

async function download(everyAnswer) {
  const text = await ask("ris", { every_answer: everyAnswer });
  if (!text) throw new Error("There is no such paper yet, so there is nothing to save.");
  const href = URL.createObjectURL(new Blob([text], { type: "application/x-research-info-systems" }));
  element("a", { href, download: everyAnswer ? "answers.ris" : "included.ris" }).click();
}

function workFor({ key, target, ctrlKey, metaKey, repeat }) {
  const typed = byId("filter").value, isTyping = target === byId("filter");
  if (target === byId("words") || byId("rows").contains(target)) {
    const stops = [byId("words"), ...byId("rows").querySelectorAll("button")], at = stops.indexOf(target);
    const next = { ArrowDown: stops[at + 1], ArrowUp: stops[at - 1], Enter: at ? null : stops[1] }[key];
    if (next) return () => next.focus();
  }
  if (!isTyping && (target.matches("input, select") || (target.matches("#rows button") && key === "Escape"))) return key === "Escape" && (() => target.blur());
  if (ctrlKey || metaKey) return key === "z" && !typed && undo;
  if (key === "ArrowLeft" && !typed) return undo;
  if (key === "/" && !typed) return () => byId("words").focus();
  if (!view.row || (target.matches("button, summary") && (key === "Enter" || key === " "))) return null;
  if (key === "ArrowRight" && !typed) return skip;
  if (key === "Escape") return isTyping || typed ? startChoosing : isDetour && (() => leaveFor());
  if (key === "Enter") return choices[here] ? () => choose(choices[here]) : view.multi_label && save;
  // In a search, the arrows scroll the text.
  if ((key === "ArrowDown" || key === "ArrowUp") && (typed || view.status.find === null)) {
    return Object.assign(() => {
      here = Math.max(view.multi_label ? -1 : 0, Math.min(choices.length - 1, here + (key === "ArrowDown" ? 1 : -1)));
      redraw(true);
      document.querySelector("#others .here, #answering:not(.pinned) .here")?.scrollIntoView({ block: "nearest" });
    }, { repeats: repeat });
  }
  if (isTyping) return null;
  const keyed = view.classes.find((one) => one.key === key);
  if (keyed) return () => choose(keyed);
  if (key === "+") return () => byId("filter").focus();
  if (/^(\S|Dead|Process)$/u.test(key)) byId("filter").focus(); // The letter then goes there.
  return null;
}

document.addEventListener("keydown", (event) => {
  const work = view && !byId("desk").hidden && !event.altKey && !event.isComposing && workFor(event);
  if (!work) return;
  event.preventDefault();
  if (!event.repeat || work.repeats) work();
});
// A button that was clicked must not keep Enter and Space for itself.
document.addEventListener("click", ({ detail, target }) => detail && target.closest("button, summary")?.blur());
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());

listen({ open: leaveFor, fail });
byId("filter").oninput = ({ target }) => (target.value ? redraw() : startChoosing());
byId("save").onclick = save;
byId("skip").onclick = skip;
byId("undo").onclick = undo;
byId("back").onclick = () => leaveFor();
byId("ris-found").onclick = () => act(() => download(false));
byId("ris-all").onclick = () => act(() => download(true));
byId("remove").onclick = () => changeClass(byId("old").value, null);
byId("new").oninput = () => (byId("rename").textContent = isClass(byId("new").value.trim()) ? "Merge" : "Rename");
byId("edit").onsubmit = (event) => {
  event.preventDefault();
  changeClass(byId("old").value, byId("new").value.trim());
};
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  act(recover);
};

// The estimate comes some time after the answers that it is made from, and other tabs answer too.
async function keepUp() {
  const before = view, isIdle = () => view === before && !busy && !isDown;
  if (view && isIdle() && !document.hidden && !byId("desk").hidden) {
    const overview = await ask("overview").catch((error) => void (isIdle() && fail(error)));
    const gist = ({ status, classes }) => JSON.stringify([status.progress, status.verdict, classes]);
    if (overview && isIdle() && gist(overview) !== gist(view)) {
      drawOverview(Object.assign(view, overview));
      if (view.row) redraw();
    }
  }
  setTimeout(keepUp, 2000);
}
act(show).then(keepUp);
