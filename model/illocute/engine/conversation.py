"""One conversation during a step: it takes in messages, and then turns their scores into events."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from illocute.engine.fingerprints import Novelty
from illocute.engine.inputs import Options
from illocute.engine.scoring import Scored, Utterance
from illocute.engine.state import ConversationState, ModelState
from illocute.engine.viterbi import Chain, Decoder
from illocute.events import Alert, Change, Event, Revision, Tag, Topic, event_id
from illocute.messages import Message
from illocute.model import Model
from illocute.network.dah import Turn
from illocute.security.incidents import Concern
from illocute.security.scanning import Scan
from illocute.security.watch import Parts, Watch
from illocute.text.splitting import MAX_UTTERANCE_CHARS, split_utterances

# What each utterance with content words leaves of the topics before it.
TOPIC_MEMORY = np.float32(0.8)
_SMALLEST_MARGINAL = 0.001


class Admitted(NamedTuple):
    message: Message
    utterances: list[Utterance]
    meta: dict[str, Any] | None  # redacted
    concerns: list[Concern]
    edited: bool


class Conversation:
    """Works on a copy of a state, so a step that fails leaves no trace."""

    def __init__(self, name: str, state: ConversationState, model: Model, chain: Chain, options: Options) -> None:
        self._id, self._state, self._model, self._options = name, replace(state), model, options
        self._is_foreign, self._has_decoded = state.model.model != model.id, False
        mine = ModelState(model.id) if self._is_foreign else state.model
        self.context = mine.context
        self.decoder = Decoder(chain, mine.trellis)
        self._topic_counts = np.frombuffer(mine.topics, np.float32)
        self._watch = Watch(state.security, options.policy, options.fingerprinter.of)
        self._admitted = state.utterances

    @property
    def has_changed_model(self) -> bool:
        return self._is_foreign and self._has_decoded

    def state(self, context: bytes) -> ConversationState:
        self._state.security = self._watch.state
        # During a rolling upgrade, a worker that only sweeps a conversation leaves its owner's context alone.
        if self._has_decoded or not self._is_foreign:
            topics = self._topic_counts.tobytes()
            self._state.model = ModelState(self._model.id, context, topics, self.decoder.trellis())
        return self._state

    def admit(self, message: Message, parts: Parts, suspicious: set[str], now: float) -> Scan[Admitted | None]:
        """Redact a message and split it into utterances, or return nothing for a duplicate."""
        state, fingerprinter, novelty = self._state, self._options.fingerprinter, Novelty.NEW
        if message.id is not None:
            novelty, state.messages = fingerprinter.recall(state.messages, message.id, message.text)
            if novelty is Novelty.DUPLICATE:
                return None
        is_end_mark = message.final and not message.text.strip()
        split = split_utterances if self._options.split or is_end_mark else lambda text: [text]
        speaker = fingerprinter.of(message.speaker) if message.speaker else b""
        inspected = yield from self._watch.inspect(message, parts, speaker, suspicious, now, split, self._admitted)
        utterances = []
        for text in inspected.utterances:
            utterances.append(Utterance(self._id, text, Turn.between(state.speaker, speaker)))
            state.speaker = speaker
        self._admitted += len(utterances)
        return Admitted(message, utterances, inspected.meta, inspected.concerns, novelty is Novelty.EDIT)

    def tag(self, admitted: Admitted, scores: list[Scored], now: float) -> list[Event]:
        state, events = self._state, list[Event]()
        for remaining, (utterance, scored) in enumerate(zip(admitted.utterances, scores, strict=True), 1 - len(scores)):
            events.append(self._tag(admitted, utterance.text, scored))
            state.utterances += 1
            state.idle_at, state.ended = now + self._options.idle_seconds, False
            ends_here = admitted.message.final and not remaining
            if state.utterances % self._options.redecode_every == 0 and not ends_here:
                changes = self._relabel()
                self.decoder.settle()
                events += self._revision(changes)
        events += (self._alert(admitted, concern) for concern in admitted.concerns)
        return events + self.end() if admitted.message.final else events

    def idle(self, now: float) -> list[Event]:
        if self._state.idle_at is None or now < self._state.idle_at:
            return []
        self._state.idle_at = None
        return self._revision(self._relabel())

    def end(self) -> list[Event]:
        if self._state.ended:
            return []
        self._state.idle_at, self._state.ended = None, True
        changes = self._relabel()
        self.decoder.finish()
        self._has_decoded = True
        return self._revision(changes, final=True)

    def _tag(self, admitted: Admitted, text: str, scored: Scored) -> Tag:
        model, message = self._model, admitted.message
        confidence = max(scored.marginals)
        label = scored.marginals.index(confidence)
        self.decoder.add(scored.scores, label)
        self._has_decoded = True
        return Tag(
            *self._next_event(),
            index=self._state.utterances,
            message_id=message.id,
            speaker=message.speaker,
            text=text[:MAX_UTTERANCE_CHARS],
            act=model.acts[label],
            confidence=confidence,
            marginals={act: p for act, p in zip(model.acts, scored.marginals, strict=True) if p >= _SMALLEST_MARGINAL},
            damsl=model.damsl[model.acts[label]],
            topic=self._topic(scored),
            model=model.id,
            timestamp=message.timestamp,
            role=message.role,
            forwarded_by=message.forwarded_by,
            private=message.private,
            edited=admitted.edited,
            truncated=len(text) > MAX_UTTERANCE_CHARS,
            meta=admitted.meta,
        )

    def _alert(self, admitted: Admitted, concern: Concern) -> Alert:
        message = admitted.message
        return Alert(
            *self._next_event(),
            intent=concern.intent,
            severity=concern.severity,
            score=round(concern.score, 4),
            speaker=None if concern.is_quoted else message.speaker,
            forwarded_by=message.forwarded_by,
            evidence=concern.evidence,
            incident_id=event_id(self._id, self._state.epoch, "incident", concern.incident),
            reasons=concern.reasons,
            message_id=message.id,
            timestamp=message.timestamp,
            role=None if concern.is_quoted else message.role,
            private=message.private,
            meta=admitted.meta,
        )

    def _topic(self, scored: Scored) -> Topic | None:
        counts = self._topic_counts
        if scored.topic_counts is not None:
            counts = TOPIC_MEMORY * counts + scored.topic_counts if len(counts) else scored.topic_counts
            self._topic_counts = counts
        if not len(counts):
            return None
        weights = counts.tolist()
        most = max(weights)
        return Topic(weights.index(most), round(most / sum(weights), 4), self._model.topics.version)

    def _relabel(self) -> list[Change]:
        acts, length = self._model.acts, self._state.utterances
        return [Change(length - back, acts[old], acts[new]) for back, old, new in self.decoder.relabel()]

    def _revision(self, changes: list[Change], final: bool = False) -> list[Event]:
        if not (changes or final):
            return []
        return [Revision(*self._next_event(), changes, self._state.utterances - self.decoder.unsettled, final)]

    def _next_event(self) -> tuple[str, str, str, int]:
        names = (self._id, self._state.epoch, self._state.events)
        self._state.events += 1
        return event_id(*names), *names
