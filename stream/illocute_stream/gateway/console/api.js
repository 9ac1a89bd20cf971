// The server's API. The token goes in a header, never a cookie, which every port of the same host would be sent.

const RETRY_MS = 1000;
const SILENCE_MS = 20_000; // four missed heartbeats

class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

async function call(path, { headers = {}, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, error ?? `the server answered ${response.status}`);
}

export async function about() {
  return (await call("v1/about")).json();
}

export function post(message) {
  const headers = { "Content-Type": "application/json" };
  return call("v1/messages", { method: "POST", headers, body: JSON.stringify(message) });
}

/** Follow the event stream for ever, resuming where it broke. EventSource would, but it cannot send a token. */
export async function follow({ onEvent, onState, askForToken }) {
  const headers = {};
  for (;;) {
    try {
      for await (const { id, data } of frames("v1/events?replay=true", headers, () => onState("live"))) {
        if (id) headers["Last-Event-ID"] = id;
        if (data) onEvent(JSON.parse(data));
      }
    } catch (error) {
      if (error.status === 401) {
        onState("locked");
        sessionStorage.setItem("token", await askForToken(sessionStorage.getItem("token") !== null));
        continue;
      }
    }
    onState("reconnecting");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function* frames(path, headers, onOpen) {
  const reader = (await call(path, { headers })).body.pipeThrough(new TextDecoderStream()).getReader();
  onOpen();
  let rest = "";
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), SILENCE_MS);
    const { value, done } = await reader.read().finally(() => clearTimeout(watchdog));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split("\n").map((line) => /^(\w*): ?(.*)$/s.exec(line).slice(1)));
    }
  }
}
