"""Scan one conversation's texts, in order, for intents and secrets."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from illocute.security.detector import Query, Verdict
from illocute.security.labels import Intent, Signal
from illocute.security.memory import RECENT_LINES, Line, SecurityState, context_line
from illocute.security.patterns import asks_for_harmless_number, find_secrets
from illocute.security.policy import Policy
from illocute.security.reading import Reading
from illocute.security.repeats import KnownSecrets
from illocute.security.spans import Redaction, Span

Result = TypeVar("Result")
# A scan pauses when it needs the verifier, so that many conversations' queries can go through it together.
Scan = Generator[list[Query], list[Verdict], Result]

# Redaction's own threshold, which no policy moves.
POSSIBLE = 0.3
# After a request, this many segments reach the verifier whatever the gate says. Later ones do if they hold a value.
WATCHED_SEGMENTS = 8
# So does a short one after one that the gate suspected.
SHORT_REPLY_CHARS = 48

_VALUE = re.compile(r"(?<!\S)(?=\S*\d)\S{3,}")
_NUMBER = re.compile(r"\d[\d .-]{1,30}\d")
_NUMBER_LIST = re.compile(r"\b(?:\d{3,}[ ,]+){8}")
_PLACEHOLDER = re.compile(r"\[redacted:\w+]")
_EDGES = "\"'`()[]{}<>,;:.?"
# What may stand before a value in the same word: a name, a user, or an opening mark.
_LEAD = re.compile(r"""(?:.*[\w"'][=:]|[\w.@-]+/|-p)?["'`(\[{<]*""")


class Finding(NamedTuple):
    """A segment that the verifier read or that holds a secret."""

    line: Line
    text: str  # redacted
    position: int | None  # where that is in the redacted text, or none if it is beside the text
    scores: Mapping[Intent | Signal, float]
    has_new_secret: bool


class _Text:
    """One text on its way through a scan. Positions are those of the folded text."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.secrets: list[Span] = []
        self.scores: dict[int, dict[Intent | Signal, float]] = {}  # by segment
        self.with_new_secret: set[int] = set()


class Scanner:
    """Keeps the lines and secrets in `state`, and reads the requests that `Assessment` puts there."""

    def __init__(self, state: SecurityState, policy: Policy, hash_of: Callable[[str], bytes]) -> None:
        self.state, self._policy, self._hash_of = state, policy, hash_of

    def scan(
        self, reading: Reading, beside: Sequence[Reading], speaker: bytes, suspicious: set[str]
    ) -> Scan[tuple[list[Redaction], list[Finding]]]:
        """Redact a text and those that come beside it, given the segments that the gate let through."""
        said, *others = texts = [_Text(one) for one in (reading, *beside)]
        asked = [(said, number, query) for number, query in self._queries(reading, speaker, suspicious)]
        for text in others:
            asked += [(text, n, Query(one)) for n, one in enumerate(text.reading.segments) if one in suspicious]
        verdicts = (yield [query for _, _, query in asked]) if asked else []
        for (text, number, query), verdict in zip(asked, verdicts, strict=True):
            text.scores[number] = verdict.scores
            text.secrets += (span.moved(text.reading.starts[number]) for span in _whole_values(query.text, verdict))

        if _NUMBER.fullmatch(reading.folded) and self._was_just_asked(speaker):
            scores = said.scores.setdefault(0, {})
            scores[Intent.SECRET_DISCLOSURE] = max(POSSIBLE, scores.get(Intent.SECRET_DISCLOSURE, 0))
            said.secrets.append(Span(0, len(reading.folded), "code"))

        known = KnownSecrets(self.state.secrets, self._hash_of)
        for text in texts:
            self._note_secrets(text, known, speaker)
        if any(text.secrets for text in texts):
            # A value may have been stored in a line before anything showed it to be a secret.
            self.state = replace(self.state, secrets=known.stored())
            self.state = self.state.with_texts(self.without_repeats)
        # Repeats come last, as a secret may stand in the message before the words that give it away.
        redactions = [_redaction(text.reading, text.secrets, known) for text in texts]
        findings = [
            finding
            for text, redaction in zip(texts, redactions, strict=True)
            for finding in self._findings(text, redaction, speaker, text is said)
        ]
        self._remember_lines(reading, redactions[0], speaker, suspicious)
        return redactions, findings

    def without_repeats(self, text: str) -> str:
        return _redaction(Reading(text), (), KnownSecrets(self.state.secrets, self._hash_of)).text

    def _queries(self, reading: Reading, speaker: bytes, suspicious: set[str]) -> Iterator[tuple[int, Query]]:
        state, request = self.state, self.state.secret_request_to(speaker)
        recent, is_primed = state.recent, state.is_primed
        watched = state.requests[-1].line.number + WATCHED_SEGMENTS - state.segments if state.requests else -1
        for number, segment in enumerate(reading.segments):
            leans_on_context = number <= watched or (is_primed and len(segment) <= SHORT_REPLY_CHARS)
            if segment in suspicious or leans_on_context or (request and _VALUE.search(segment)):
                lines = [request.line, *recent] if request and request.line not in recent else recent
                yield number, Query(segment, [(line.speaker == speaker != b"", line.text) for line in lines])
            recent = (*recent, Line(state.segments + number, speaker, context_line(segment)))[-RECENT_LINES:]
            is_primed = segment in suspicious

    def _note_secrets(self, text: _Text, known: KnownSecrets, speaker: bytes) -> None:
        """Add the secrets that show by their form, and remember each that is sure enough to mask again."""
        folded = text.reading.folded
        certain = find_secrets(folded, lambda: self._expects_harmless_number(speaker))
        for extra in self._policy.secrets:
            group = extra.pattern.groupindex.get("secret", 0)
            certain += [Span(*m.span(group), extra.kind) for m in extra.pattern.finditer(folded) if m[group]]
        for span in certain:
            text.scores.setdefault(text.reading.segment_at(span.start), {})[Intent.SECRET_DISCLOSURE] = 1.0
        text.secrets[:0] = certain
        for start, end, kind in text.secrets:
            number, value = text.reading.segment_at(start), folded[start:end]
            if text.scores[number][Intent.SECRET_DISCLOSURE] >= POSSIBLE and known.add(value, kind):
                text.with_new_secret.add(number)

    def _was_just_asked(self, speaker: bytes) -> bool:
        """Whether the last thing that anyone else said was a request for a secret."""
        request = self.state.secret_request_to(speaker)
        others = [line for line in self.state.recent if line.speaker != speaker or not speaker]
        return request is not None and request.line in others[-1:]

    def _expects_harmless_number(self, speaker: bytes) -> bool:
        asked = any(line.speaker != speaker and asks_for_harmless_number(line.text) for line in self.state.recent[-1:])
        return asked and not self.state.secret_request_to(speaker)

    def _findings(self, text: _Text, redaction: Redaction, speaker: bytes, is_said: bool) -> Iterator[Finding]:
        for number, scores in sorted(text.scores.items()):
            place = redaction.locate(*text.reading.bounds(number))
            line, is_new = self._line(number, speaker, redaction.text[place]), number in text.with_new_secret
            yield Finding(line, redaction.text[place], place.start if is_said else None, scores, is_new)

    def _remember_lines(self, reading: Reading, redaction: Redaction, speaker: bytes, suspicious: set[str]) -> None:
        if count := len(reading.segments):
            last = range(count)[-RECENT_LINES:]
            lines = (self._line(n, speaker, redaction.text[redaction.locate(*reading.bounds(n))]) for n in last)
            self.state = replace(
                self.state,
                segments=self.state.segments + count,
                recent=(*self.state.recent, *lines)[-RECENT_LINES:],
                is_primed=reading.segments[-1] in suspicious,
            )

    def _line(self, number: int, speaker: bytes, redacted: str) -> Line:
        return Line(self.state.segments + number, speaker, context_line(redacted))


def _redaction(reading: Reading, secrets: Iterable[Span], known: KnownSecrets) -> Redaction:
    spans = [*secrets, *known.find(reading.folded)]
    if spans and "[redacted:" in reading.folded:  # text that has been through here before
        inside = {at for found in _PLACEHOLDER.finditer(reading.folded) for at in range(*found.span())}
        spans = [span for span in spans if not (span.start in inside and span.end - 1 in inside)]
    return Redaction(reading.text, map(reading.in_text, spans))


def _whole_values(text: str, verdict: Verdict) -> Iterator[Span]:
    """The verifier's spans, grown to whole words, since half a password is still a leak."""
    if verdict.scores[Intent.SECRET_DISCLOSURE] < POSSIBLE and _NUMBER_LIST.search(text):
        return  # some stretch of a long list always looks like a card
    reached = 0
    for start, end, kind in verdict.secrets:
        if end <= reached:
            continue
        before = "" if text[start - 1 : start].isspace() else "".join(text[:start].split()[-1:])
        if lead := _LEAD.match(before):
            start -= len(before) - lead.end()
        while end < len(text) and not text[end].isspace():
            end += 1
        value, reached = text[start:end].rstrip(_EDGES), end
        if value.strip(_EDGES) and "[redacted:" not in text[max(0, start - 10) : end]:
            yield Span(start, start + len(value), kind)
