// Events go into the history, and the page is drawn from the history.

import { about, follow } from "./api.js";
import { Composer } from "./composer.js";
import { $ } from "./dom.js";
import { History } from "./history.js";
import { showPanels } from "./panels.js";
import { reveal, showTranscript } from "./transcript.js";

const DRAW_EVERY_MS = 80;
const ASK_EVERY_MS = 5000;
const NOTICE_MS = 8000;
const STATES = { live: "Live", reconnecting: "Reconnecting", locked: "Locked" };

const history = new History();
let server = {};
let chosen = null; // kept here, so that it stays on view even once the history has let it go
let awaitedId = null; // of a conversation to show as soon as it has an utterance
let drawing = null;
let askedAt = -Infinity;
let noticeTimer;

const composer = new Composer({
  onSend(id) {
    awaitedId = id;
    notify("");
  },
  onError: (error) => notify(`Not sent: ${error.status ? error.message : "the server cannot be reached"}.`),
});

function draw() {
  drawing = null;
  if (awaitedId) chosen = history.find(awaitedId) ?? chosen;
  else chosen = history.conversations.get(chosen?.key) ?? chosen ?? [...history.conversations.values()].at(-1);
  showTranscript(chosen, nameTopic);
  showPanels(history, chosen, { choose, nameTopic });
  $("#end").hidden = chosen?.id !== composer.id || chosen.isEnded;
}

function drawSoon() {
  drawing ??= setTimeout(() => requestAnimationFrame(draw), DRAW_EVERY_MS);
}

function choose(key, index) {
  if (!history.conversations.has(key)) return notify("That conversation is no longer held by this page.");
  [chosen, awaitedId] = [history.conversations.get(key), null];
  draw();
  reveal(index);
}

function nameTopic({ id }) {
  return server.topics?.words[id]?.slice(0, 3).join(", ") ?? `topic ${id}`;
}

function notify(text) {
  $("#notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").textContent = ""), NOTICE_MS);
}

function askAboutServer() {
  askedAt = performance.now();
  about()
    .then((answer) => {
      server = answer;
      $("#about").textContent = server.model ? `${server.model}, in this process` : "through Kafka";
      drawSoon();
    })
    .catch(() => {}); // the stream breaks too, and this is asked again when it is back
}

function onEvent(event) {
  if (event.type === "gap") return notify(`${event.missed.toLocaleString()} events went by too fast to be shown.`);
  if (event.type === "rejected") return notify(`A message was rejected: ${event.reason}.`);
  const hasNewerTopics = event.topic?.version > (server.topics?.version ?? -1);
  if (hasNewerTopics && performance.now() - askedAt > ASK_EVERY_MS) askAboutServer();
  history.add(event);
  drawSoon();
}

function onState(state) {
  $("#status").textContent = STATES[state];
  $("#status").dataset.state = state;
  if (state === "live") askAboutServer();
}

function askForToken(wasWrong) {
  const dialog = $("#unlock");
  $("h2", dialog).textContent = wasWrong ? "That token was refused" : "This server needs its token";
  $("form", dialog).reset();
  dialog.showModal();
  const input = $("input", dialog);
  return new Promise((resolve) => (dialog.onclose = () => resolve(input.validity.valid ? input.value.trim() : "")));
}

$("#new").onclick = () => {
  composer.restart();
  [chosen, awaitedId] = [null, composer.id];
  draw();
};
$("#play").onclick = async ({ target }) => {
  target.disabled = true;
  await composer.playSamples().finally(() => (target.disabled = false));
};
follow({ onEvent, onState, askForToken });
