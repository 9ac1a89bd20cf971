// What surrounds the transcript: the conversations, the alerts and the distributions.

import { $, element, fill, paint, percent, plural, redacted, showBars, showList, spoken } from "./dom.js";
import { History } from "./history.js";

const RIBBON_LENGTH = 22;
const MAX_ACTS = 10;
const MAX_TOPICS = 6;

export function showPanels(history, chosen, { choose, nameTopic }) {
  const conversations = [...history.conversations.values()].filter((conversation) => conversation.latest).reverse();
  const utterances = new Map(conversations.map((conversation) => [conversation, conversation.utterances()]));
  for (const [noun, total] of Object.entries(history.totals)) {
    $(`[data-total=${noun}] dd`).textContent = total.toLocaleString();
    $(`[data-total=${noun}] dt`).textContent = plural(noun, total);
  }
  showConversations(utterances, chosen, choose);
  showAlerts([...history.alerts.values()].reverse(), choose);
  const all = [...utterances.values()].flat();
  showBars($("#acts"), distribution(all.map(({ act }) => act), MAX_ACTS, (act) => ({ act, name: spoken(act) })));
  const topics = all.map(({ tag }) => tag.topic?.id).filter((id) => id !== undefined);
  showBars($("#topics"), distribution(topics, MAX_TOPICS, (id) => ({ name: nameTopic({ id }) })));
}

function showConversations(utterances, chosen, choose) {
  showList($("#conversations"), "#conversation", [...utterances.keys()], ({ key }) => key, (row, conversation) => {
    const { id, key, latest, alerts } = conversation;
    const button = $("button", row);
    button.onclick = () => choose(key);
    button.ariaCurrent = String(conversation === chosen);
    fill(row, {
      name: id,
      count: latest.index + 1,
      flag: alerts.size ? `${alerts.size} ${plural("alert", alerts.size)}` : "",
      last: latest.speaker ? `${latest.speaker}: ${latest.text}` : latest.text,
    });
    const acts = utterances.get(conversation).slice(-RIBBON_LENGTH).map(({ act }) => act);
    showList($(".ribbon", row), "#tick", acts, (_, position) => position, (tick, act) => paint(tick, act));
  });
}

function showAlerts(alerts, choose) {
  showList($("#alerts"), "#alert", alerts, (alert) => alert.event_id, (row, alert, isNew) => {
    if (!isNew) return;
    const who = (alert.speaker ?? "someone") + (alert.forwarded_by ? ` (forwarded by ${alert.forwarded_by})` : "");
    const where = [`${who} in ${alert.conversation_id}`, percent(alert.score), ...alert.reasons.map(spoken)];
    row.dataset.severity = alert.severity;
    fill(row, { intent: spoken(alert.intent), severity: alert.severity, where: where.join(" · ") });
    $(".evidence", row).append(...alert.evidence.map(({ text }) => element("q", "", ...redacted(text))));
    $("button", row).onclick = () => choose(History.keyOf(alert), alert.evidence.at(-1)?.index);
  });
}

function distribution(values, limit, describe) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const ranked = [...counts].sort((one, other) => other[1] - one[1]);
  const rest = ranked.length > limit ? ranked.splice(limit - 1) : [];
  const bars = ranked.map(([key, count]) => ({
    key,
    share: count / ranked[0][1],
    value: percent(count / values.length),
    ...describe(key),
  }));
  if (!rest.length) return bars;
  const restCount = rest.reduce((sum, [, count]) => sum + count, 0);
  return [...bars, { key: null, name: `${rest.length} more`, share: 0, value: percent(restCount / values.length) }];
}
