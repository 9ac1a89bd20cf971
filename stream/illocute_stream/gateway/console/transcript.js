// The chosen conversation: each utterance, its act, and what became of that act.

import { $, fill, paint, percent, plural, redacted, showBars, showList, spoken } from "./dom.js";

const SPEAKER_HUES = [275, 190, 40, 340, 140, 90];
const NEAR_THE_END = 80; // pixels

let shownKey;

export function showTranscript(conversation, nameTopic) {
  const utterances = conversation?.utterances() ?? [];
  const speakers = [...new Set(utterances.map(({ tag }) => tag.speaker))];
  const scroller = $("#scroller");
  const isAnother = conversation?.key !== shownKey;
  const follows = isAnother || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
  shownKey = conversation?.key;

  $("#welcome").hidden = Boolean(conversation);
  $("#title").hidden = !conversation;
  if (conversation) showTitle(conversation, utterances, nameTopic);
  const keyOf = ({ tag }) => `${conversation.key}/${tag.index}`;
  showList($("#transcript"), "#utterance", utterances, keyOf, (row, utterance, isNew, position) => {
    const { tag } = utterance;
    if (isNew) showSaid(row, tag, nameTopic);
    row.classList.toggle("continues", position > 0 && heading(utterances[position - 1].tag) === heading(tag));
    row.style.setProperty("--speaker-hue", SPEAKER_HUES[speakers.indexOf(tag.speaker) % SPEAKER_HUES.length]);
    showLabel(row, utterance, isNew);
  });
  if (follows) scroller.scrollTop = scroller.scrollHeight;
}

export function reveal(index) {
  $(`#transcript [data-index="${index}"]`)?.scrollIntoView({ block: "center" });
}

function showTitle({ id, latest, isEnded }, utterances, nameTopic) {
  const weights = new Map();
  for (const { topic } of utterances.map(({ tag }) => tag)) {
    if (topic) weights.set(topic.id, (weights.get(topic.id) ?? 0) + topic.weight);
  }
  const [leading] = [...weights].sort((one, other) => other[1] - one[1]);
  const length = (latest?.index ?? -1) + 1;
  const parts = [
    `${length} ${plural("utterance", length)}`,
    leading && `mostly about ${nameTopic({ id: leading[0] })}`,
    isEnded && "ended",
  ];
  $("#title h2").textContent = id;
  fill($("#title"), { summary: parts.filter(Boolean).join("  ·  ") });
}

function notes(tag) {
  const forwarded = tag.forwarded_by && `forwarded by ${tag.forwarded_by}`;
  return [tag.role, forwarded, tag.private && "private", tag.edited && "edited"].filter(Boolean).join(" · ");
}

const heading = (tag) => `${tag.speaker}\n${notes(tag)}`;

function showSaid(row, tag, nameTopic) {
  const speaker = tag.speaker ?? "Someone";
  row.dataset.index = tag.index;
  fill(row, { avatar: [...speaker][0].toUpperCase(), speaker, notes: notes(tag) });
  $(".text", row).append(...redacted(tag.text), tag.truncated ? "…" : "");
  const likeliest = Object.entries(tag.marginals).sort((one, other) => other[1] - one[1]).slice(0, 3);
  showBars(
    $(".bars", row),
    likeliest.map(([act, share]) => ({ key: act, act, name: spoken(act), share, value: percent(share) })),
  );
  const topic = tag.topic && `Topic: ${nameTopic(tag.topic)} (${percent(tag.topic.weight)})`;
  const facts = [`Utterance ${tag.index}, as it was read on arrival`, tag.damsl && `DAMSL: ${tag.damsl}`, topic];
  $(".more p", row).textContent = facts.filter(Boolean).join("\n");
}

function showLabel(row, { tag, act, isSettled, alert }, isNew) {
  if (!isNew && row.dataset.act !== act) flash(row);
  paint(row, act);
  const confidence = tag.marginals[act] ?? 0;
  fill(row, {
    chip: spoken(act),
    was: act === tag.act ? "" : spoken(tag.act),
    confidence: percent(confidence),
    warning: alert ? spoken(alert.intent) : "",
  });
  $(".chip", row).classList.toggle("open", !isSettled);
  row.style.setProperty("--confidence", confidence);
  if (alert) row.dataset.severity = alert.severity;
}

function flash(row) {
  row.classList.add("revised");
  $("summary", row).onanimationend = ({ target, currentTarget }) => {
    if (target === currentTarget) row.classList.remove("revised");
  };
}
