// The fields of a row: building them, reading them, and carrying what was typed to another model's.

import { byId, element } from "./dom.js";
import { listed, quoted } from "./wording.js";

const PAIRS = { name: "Features, as NAME:NUMBER with spaces between", kind: "text", isPairs: true };
const MOST_CHARACTERS_QUOTED = 30;
// By name, and never emptied, so that a field which one model drops comes back filled with the next.
const remembered = new Map();
let fields = [];

const keyOf = ({ name }) => name.toLowerCase();
const isText = ({ kind, isPairs }) => kind === "text" && !isPairs;
const isFilled = ({ input }) => input.value.trim() !== "";
const shape = (inputs) => JSON.stringify(inputs.map(({ name, kind }) => [name, kind]));

function labelled({ name, input, choices }) {
  const label = element("label", {}, name, input);
  if (choices) {
    input.setAttribute("list", `${input.id}-choices`);
    label.append(element("datalist", { id: `${input.id}-choices` }, ...choices.map((value) => element("option", { value }))));
  }
  return label;
}

function changes(old, moved) {
  const lacks = (others) => (field) => !others.some((other) => keyOf(other) === keyOf(field));
  const names = (some) => listed(some.map(({ name }) => quoted(name)));
  const brief = (text) => (text.length > MOST_CHARACTERS_QUOTED ? `${text.slice(0, MOST_CHARACTERS_QUOTED)}…` : text);
  const kept = fields.filter(isFilled);
  const fresh = fields.filter(lacks(old)).filter((field) => !isFilled(field));
  const lost = old.filter(lacks(fields)).filter((field) => isFilled(field) && field !== moved);
  return [
    "The model was replaced by one with other fields.",
    kept.length ? `What you typed is kept in ${names(kept)}.` : "",
    lost.length ? `It does not read ${listed(lost.map(({ name, input }) => `${quoted(name)} (${brief(input.value)})`))}.` : "",
    fresh.length ? `New: ${names(fresh)}.` : "",
    "Check the form, and press Classify.",
  ].filter(Boolean).join(" ");
}

// What changed for whoever was typing, or "" if the fields are the same. The form now has these inputs.
export function rebuild(inputs) {
  const old = fields;
  const focused = document.activeElement.id;
  for (const field of old) remembered.set(keyOf(field), field.input.value);
  fields = (inputs.length ? inputs : [PAIRS]).map((field, index) => {
    const before = old.find(({ name }) => name === field.name);
    const value = before?.input.value ?? remembered.get(keyOf(field)) ?? "";
    return { ...field, input: element(field.kind === "text" ? "textarea" : "input", { id: `field-${index}`, dir: "auto", value }) };
  });
  // A lone text is the same text, whatever its column is called.
  const [from, to] = [old, fields].map((some) => some.filter(isText));
  const moved = from.length === 1 && to.length === 1 ? from[0] : null;
  if (moved) to[0].input.value = moved.input.value;
  byId("fields").replaceChildren(...fields.map(labelled));
  (byId(focused) ?? fields[0].input).focus({ preventScroll: true });
  return old.length && shape(old) !== shape(fields) ? changes(old, moved) : "";
}

// The row to send, or null if nothing is typed.
export function typedRow() {
  if (!fields.some(isFilled)) return null;
  if (!fields[0].isPairs) return Object.fromEntries(fields.map(({ name, input }) => [name, input.value]));
  const pairs = fields[0].input.value.split(/\s+/).filter(Boolean);
  return Object.fromEntries(pairs.map((pair) => pair.match(/^(.*):(.+)$/)?.slice(1) ?? [pair, 1]));
}

// The field of this column. Of a lone field, any complaint is about that one.
export function inputOf(column) {
  return (fields.length === 1 ? fields[0] : fields.find(({ name }) => name === column))?.input;
}
