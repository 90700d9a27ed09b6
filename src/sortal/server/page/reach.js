// Requests that end even if the server hangs, and a watch for its return. A slow answer is waited for.

const EVERY = 2000, PATIENCE = 5000;
const FROM_A_PROXY = [502, 503, 504];

export class Unreachable extends Error {}

const pause = () => new Promise((resolve) => setTimeout(resolve, EVERY));
const isUp = () => fetch("reach.js", { cache: "no-store", signal: AbortSignal.timeout(PATIENCE) }).then((reply) => reply.ok, () => false);

// The reply's `ok`, `status` and `headers`, with its `content` if that is JSON.
export async function reach(path, { body, token }) {
  const headers = {
    ...(body && { "Content-Type": "application/json" }),
    ...(token && { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` }),
  };
  const request = new AbortController();
  let isWaiting = true;
  (async () => {
    do await pause();
    while (isWaiting && (await isUp()));
    if (isWaiting) request.abort();
  })();
  let reply, text;
  try {
    reply = await fetch(path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), cache: "no-store", signal: request.signal });
    text = await reply.text();
  } catch {
    throw new Unreachable();
  } finally {
    isWaiting = false;
  }
  const isJson = reply.headers.get("Content-Type")?.includes("json");
  if (!isJson && FROM_A_PROXY.includes(reply.status)) throw new Unreachable();
  return { ok: reply.ok, status: reply.status, headers: reply.headers, content: isJson ? JSON.parse(text) : null };
}

export async function untilBack() {
  do await pause();
  while (!(await isUp()));
}
