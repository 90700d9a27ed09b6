// The page's course: ask the server, and show the wait, the answer or the problem.

import { answer, topFor } from "./answer.js";
import { byId, say } from "./dom.js";
import { inputOf, rebuild, typedRow } from "./form.js";
import { Unreachable, reach, untilBack } from "./reach.js";
import { about } from "./wording.js";

const DOWN = "The server does not answer. This page will go on when it does.";

let model = null;
let latest = 0; // A question or an edit outdates whatever was asked before it.

class Problem extends Error {
  constructor(message, input) {
    super(message);
    this.input = input;
  }
}

function problemOf(reply, token) {
  if (reply.status === 401) {
    return token
      ? new Problem("That token is wrong.", byId("token"))
      : new Problem("This server needs a token. Get it from whoever runs the server, and enter it below.");
  }
  if (reply.status === 413) {
    const most = model.limits.max_body.toLocaleString("en");
    return new Problem(`This is past the server’s limit of ${most} bytes. Shorten the text.`, inputOf());
  }
  const { detail, column, problem } = reply.content ?? {};
  if (reply.status !== 422) return new Problem(detail ?? `The server failed (${reply.status}).`);
  return new Problem(problem ? `${column}: ${problem}` : detail, inputOf(column));
}

async function call(route, body) {
  const token = byId("token").value.trim();
  const reply = await reach(route, { body, token });
  byId("unlock").hidden = reply.status !== 401;
  if (reply.status === 401) byId("token").focus();
  if (!reply.ok) throw problemOf(reply, token);
  return reply;
}

// Whether the form is still the one that was filled in. The file may have been replaced since the last question.
async function describe() {
  const found = (await call("model")).content;
  const earlier = model;
  model = found;
  byId("ask").hidden = false;
  if (found.id === earlier?.id) return true;
  say("about", about(model));
  const changes = rebuild(model.inputs);
  if (earlier) say("swap", changes || "The model was replaced. Answers now come from the new one.");
  if (changes) byId("swap").scrollIntoView({ block: "center" });
  return !changes;
}

async function classify(isCurrent) {
  if (!(await describe()) || !isCurrent()) return;
  const row = typedRow();
  if (!row) throw new Problem(model.inputs[0]?.kind === "text" && inputOf() ? "Type a text first." : "Fill in at least one field first.", inputOf());
  const reply = await call("predict", { rows: [row], top: topFor(model), explain: true });
  const found = reply.content;
  if (!isCurrent()) return;
  // One model's cuts must not explain another's answer.
  if ((reply.headers.get("Sortal-Model") ?? model.id) !== model.id) return classify(isCurrent);
  byId("answer").replaceChildren(...answer(model, row, found));
  const isInView = byId("answer").querySelector(".key").getBoundingClientRect().bottom <= innerHeight;
  if (!isInView) byId("answer").scrollIntoView();
}

function clearProblem() {
  say("problem", "");
  for (const input of document.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
}

async function attempt(work, waiting = "") {
  const turn = ++latest;
  const isCurrent = () => turn === latest;
  clearProblem();
  say("swap", "");
  say("status", waiting);
  byId("answer").replaceChildren();
  byId("answer").classList.remove("stale");
  try {
    await work(isCurrent);
  } catch (error) {
    if (!isCurrent()) return;
    if (error instanceof Unreachable) return waitFor(() => attempt(work, waiting), isCurrent);
    const { message, input } = error;
    say("problem", message);
    input?.setAttribute("aria-invalid", "true");
    input?.setAttribute("aria-describedby", "problem");
    input?.focus({ preventScroll: true });
    input?.scrollIntoView({ block: "center" });
  }
  if (isCurrent()) say("status", "");
}

async function waitFor(again, isCurrent) {
  say("status", "");
  say("problem", DOWN);
  await untilBack();
  if (isCurrent()) again();
  else if (byId("problem").textContent === DOWN) clearProblem();
}

for (const [form, work, waiting] of [["unlock", describe], ["ask", classify, "Classifying…"]]) {
  byId(form).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(work, waiting);
  });
}
byId("ask").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask").requestSubmit();
});
// The answer fades but stays, as its marked words may be what guides the edit.
byId("ask").addEventListener("input", () => {
  latest++;
  const hasAnswer = byId("answer").hasChildNodes();
  byId("answer").classList.toggle("stale", hasAnswer);
  say("status", hasAnswer ? "Edited since this answer." : "");
});
attempt(describe);
