// Beside the row: how far the work has come, and the list of other rows.

import { byId, element } from "./dom.js";
import { ask, figure, worded } from "./label-server.js";

let recent = [];
let found = null; // What a search gave: its `query`, its `count`, and the `rows` so far.
let latest = 0; // A search outdates those before it.
let page = null;

export function drawOverview(overview) {
  const { status, classes, are_papers } = overview, isFinding = status.find !== null;
  byId("progress").textContent = status.progress;
  byId("verdict").textContent = status.verdict;
  byId("share").value = status.answered / (status.answered + (isFinding ? status.to_read : status.skipped + status.remaining)) || 0;
  byId("finding").hidden = !isFinding;
  if (isFinding) drawFinds(status);
  byId("exports").hidden = !are_papers;
  byId("ris-found").hidden = !isFinding;
  byId("skipped").hidden = !status.skipped;
  drawCurve(status.learning_curve);

  const chosen = byId("old").value;
  byId("editor").hidden = !classes.length;
  for (const list of ["old", "names"]) byId(list).replaceChildren(...classes.map(({ name }) => new Option(name, name, false, name === chosen)));
  recent = overview.recent;
  for (const one of found?.rows ?? []) one.state = (recent.find(({ row }) => row === one.row) ?? one).state;
  drawRows();
}

function drawFinds({ found_at: finds, answered, to_read: needed, review, find, may_stop }) {
  const [left, right, top, bottom] = [38, 312, 16, 124], width = Math.max(1, answered + needed);
  const x = (read) => left + ((right - left) * read) / width, y = (count) => bottom - ((bottom - top) * count) / Math.max(1, finds.length);
  const shape = (tag, attributes, text = "") => {
    const made = Object.assign(document.createElementNS(byId("found").namespaceURI, tag), { textContent: text });
    for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
    return made;
  };
  const label = (text, x, y, anchor) => shape("text", { x, y, "text-anchor": anchor }, text);
  byId("found").ariaLabel = `${figure(finds.length)} included of ${figure(answered)} read`;
  byId("found").replaceChildren(
    shape("path", { class: "axes", d: `M${left} ${top}V${bottom}H${right}` }),
    shape("path", { class: "read", d: `M${left} ${bottom}${finds.map((read, at) => `H${x(read)}V${y(at + 1)}`).join("")}H${x(answered)}` }),
    shape("path", { class: "ahead", d: `M${x(answered)} ${y(finds.length)}H${x(answered + needed)}` }),
    label("included", 0, 9, "start"), label(figure(Math.max(1, finds.length)), left - 5, top + 6, "end"), label("0", left - 5, bottom + 4, "end"),
    label("rows read", (left + right) / 2, bottom + 16, "middle"), label(figure(width), right, bottom + 16, "end"),
  );
  byId("needed").textContent = may_stop ? "No more reading is needed." : `Dashed: the ${figure(needed)} still to read, if none of them is “${find}”.`;
  byId("review").replaceChildren(...Object.entries(review).map(([name, count]) => element("div", {}, element("dt", {}, name === "found" ? "records found" : name), element("dd", {}, figure(count)))));
}

function drawCurve(curve) {
  byId("curve").hidden = !curve;
  byId("curve").lastChild.replaceChildren(...(curve?.sizes ?? []).map((size, at) => {
    const bar = element("div", { className: "bar" });
    bar.style.width = `${100 * curve.scores[at]}%`;
    return element("tr", {}, ...[`${figure(size)} rows`, bar, `${Math.round(100 * curve.scores[at])}%`].map((cell) => element("td", {}, cell)));
  }));
}

function heading() {
  if (!found) return recent.length ? "Latest answers: open one to change it" : "No answers yet";
  const { query, count, rows } = found, shown = rows.length < count ? `. The first ${figure(rows.length)}:` : "";
  if (count === null) return "The search got no answer";
  if (!query.words) return `${figure(count)} skipped${shown}`;
  return count ? `${figure(count)} ${count > 1 ? "rows have" : "row has"} those words${shown}` : "No row has all those words";
}

function drawRows() {
  const buttons = () => [...byId("rows").querySelectorAll("button")], focused = buttons().indexOf(document.activeElement);
  const item = (onclick, ...content) => element("li", {}, element("button", { onclick }, ...content));
  byId("listed").textContent = heading();
  byId("skipped").textContent = found && !found.query.words ? "Show the latest answers" : "Show the skipped rows";
  byId("rows").replaceChildren(
    ...(found?.rows ?? recent).map((one) => item(() => page.open(one), element("b", {}, worded(one.state) ?? ""), element("bdi", {}, one.excerpt.trim() || "(empty)"))),
    ...(found?.rows.length < found?.count ? [item(() => search(found.query, found.rows), element("b", { id: "more" }, "Show more"))] : []),
  );
  buttons()[focused]?.focus({ preventScroll: true });
}

async function search(query, earlier = []) {
  const turn = ++latest;
  const reply = query && (await ask("search", { ...query, start: earlier.length }).catch((error) => (page.fail(error), { count: null, rows: [] })));
  if (turn !== latest) return;
  found = reply && { query, count: reply.count, rows: [...earlier, ...reply.rows] };
  drawRows();
}

// The rows that were found may have moved, or their classes.
export const searchAgain = () => search(found?.query ?? null);

// After an answer or an undo, which the latest answers may not list.
export function noteState({ key }, state) {
  for (const one of found?.rows ?? []) if (one.key === key) one.state = state;
}

// `open` shows a row of the list, and `fail` an error.
export function listen(handlers) {
  page = handlers;
  byId("words").oninput = () => search(byId("words").value.trim() ? { words: byId("words").value.trim() } : null);
  byId("skipped").onclick = () => {
    byId("words").value = "";
    search(found && !found.query.words ? null : {});
  };
}
