// Requests of the labelling page. A row is named by its number and by its content, as the pool may have changed.

import { byId } from "./dom.js";
import { reach } from "./reach.js";

export async function ask(path, query, body) {
  const token = sessionStorage.getItem("token");
  const { ok, status, content } = await reach(`${path}?${new URLSearchParams(query)}`, { body, token });
  if (ok) return content;
  if (status === 401) {
    byId("desk").hidden = true;
    byId("unlock").hidden = false;
    byId("token").focus();
    throw new Error(token ? "That token is wrong." : "Enter the token that SORTAL_TOKEN was set to.");
  }
  throw Object.assign(new Error(typeof content?.detail === "string" ? content.detail : `The server failed (${status}).`), { status });
}

export const post = (path, body) => ask(path, {}, body);
export const named = ({ row, key }) => ({ row, key });

// A row's state is its list of labels, "skipped", "skipped twice", or null.
export const worded = (state) => (Array.isArray(state) ? state.join(", ") || "no labels" : state);
export const isSame = (...states) => new Set(states.map((state) => JSON.stringify(Array.isArray(state) ? state.toSorted() : state))).size === 1;
export const figure = (count) => count.toLocaleString("en");
