// What the events have said so far. Kafka orders nothing across its topics, so they may come in any order.

const MAX_CONVERSATIONS = 100;
const MAX_UTTERANCES = 400;
const MAX_ALERTS = 50;

class Conversation {
  tags = new Map(); // by index
  changes = new Map(); // by index, the latest of each
  alerts = new Map(); // by the index of their last evidence
  settled = 0;
  finalSeq = -1;
  latest = null;

  constructor(key, id) {
    Object.assign(this, { key, id });
  }

  get isEnded() {
    return this.finalSeq > (this.latest?.seq ?? -1);
  }

  /** In order, each with the act that it has now. */
  utterances() {
    return [...this.tags.values()]
      .sort((one, other) => one.index - other.index)
      .map((tag) => ({
        tag,
        act: this.changes.get(tag.index)?.to ?? tag.act,
        isSettled: tag.index < this.settled,
        alert: this.alerts.get(tag.index),
      }));
  }
}

export class History {
  conversations = new Map(); // the stalest first
  alerts = new Map(); // the oldest first
  totals = { utterance: 0, revision: 0, alert: 0 };

  /** A conversation that starts again in a new epoch is another one, as its indices start again too. */
  static keyOf(event) {
    return `${event.epoch}/${event.conversation_id}`;
  }

  /** The conversation that was last heard under this id. */
  find(id) {
    return [...this.conversations.values()].findLast((conversation) => conversation.id === id);
  }

  add(event) {
    const key = History.keyOf(event);
    const conversation = this.conversations.get(key) ?? new Conversation(key, event.conversation_id);
    if (event.type === "tag") this.conversations.delete(key);
    remember(this.conversations, key, conversation, MAX_CONVERSATIONS);
    if (event.type === "tag") this.#tag(conversation, event);
    if (event.type === "revision") this.#revise(conversation, event);
    if (event.type === "alert") this.#alert(conversation, event);
  }

  #tag(conversation, tag) {
    if (!conversation.tags.has(tag.index)) this.totals.utterance += 1;
    if (tag.seq > (conversation.latest?.seq ?? -1)) conversation.latest = tag;
    remember(conversation.tags, tag.index, tag, MAX_UTTERANCES);
  }

  #revise(conversation, { changes, settled, final, seq }) {
    conversation.settled = Math.max(conversation.settled, settled);
    if (final) conversation.finalSeq = Math.max(conversation.finalSeq, seq);
    for (const { index, to } of changes) {
      const before = conversation.changes.get(index);
      if (!before) this.totals.revision += 1;
      if (seq > (before?.seq ?? -1)) remember(conversation.changes, index, { to, seq }, MAX_UTTERANCES);
    }
  }

  #alert(conversation, alert) {
    if (!this.alerts.delete(alert.event_id)) this.totals.alert += 1;
    remember(this.alerts, alert.event_id, alert, MAX_ALERTS);
    remember(conversation.alerts, alert.evidence.at(-1)?.index, alert, MAX_ALERTS);
  }
}

function remember(map, key, value, limit) {
  map.set(key, value);
  if (map.size > limit) map.delete(map.keys().next().value);
}
