"""Score alerts and redaction through the whole engine: `python -m intents.evaluate CORPORA [validation | test]`."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from chat.passages import Corpus, Row
from illocute import Alert, Message, Tag, Tagger
from illocute.security.labels import Intent, Severity
from intents.lines import is_held_out, written_dialogues

# What lets a reader recognise a MultiDoGO value from the customer's own message.
_CUES = {
    "password": re.compile(r"pass|pwd|\bpin\b"),
    "ssn": re.compile(r"ssn|social|security"),
    "card_number": re.compile(r"card|(?:\d ?){13}"),
}


def run(messages: Iterable[Message]) -> tuple[list[str], dict[str, list[Alert]]]:
    """Each message's redacted text, and each conversation's alerts."""
    texts, alerts = [], defaultdict(list)
    for event in Tagger.load(split=False).tag_many(messages):
        if isinstance(event, Tag):
            texts.append(event.text)
        elif isinstance(event, Alert):
            alerts[event.conversation_id].append(event)
    return texts, alerts


def as_messages(rows: Sequence[Row]) -> list[Message]:
    return [Message(row["conversation_id"], row["text"], row["speaker"]) for row in rows]


def report_written() -> None:
    dialogues = [dialogue.lines for dialogue in written_dialogues() if dialogue.is_held_out]
    texts, alerts = run(Message(str(n), line.text, line.speaker) for n, lines in enumerate(dialogues) for line in lines)
    wanted, caught, harmless = Counter[str](), Counter[str](), []
    for number, lines in enumerate(dialogues):
        expected = {label for line in lines for label in line.labels if isinstance(label, Intent)}
        raised = {alert.intent for alert in alerts[str(number)]}
        wanted.update(expected)
        caught.update(expected & raised)
        harmless += [] if expected else [bool(raised)]
    said = (line for lines in dialogues for line in lines)
    leaks = [line.text[s.start : s.end] in text for line, text in zip(said, texts, strict=True) for s in line.secrets]
    print(f"written: caught {caught.total()} of {wanted.total()}, false alarms in {sum(harmless)} of {len(harmless)}")
    print(f"  leaked {sum(leaks)} of {len(leaks)};", ", ".join(f"{i} {caught[i]}/{n}" for i, n in wanted.items()))


def report_alerts(name: str, rows: Sequence[Row]) -> None:
    texts, alerts = run(as_messages(rows))
    every = [alert for found in alerts.values() for alert in found]
    conversations = len({row["conversation_id"] for row in rows})
    high = [alert for alert in every if alert.severity is Severity.HIGH]
    masked = sum("[redacted:" in text for text in texts)
    print(
        f"{name}: per 10,000 of {len(rows):,} messages, {1e4 * len(every) / len(rows):.1f} alerts, "
        f"{1e4 * len(high) / len(rows):.1f} high, and {1e4 * masked / len(rows):.1f} with a redaction\n"
        f"  of {conversations} conversations, {len(alerts) / conversations:.1%} have an alert, "
        f"and {len({alert.conversation_id for alert in high}) / conversations:.1%} a high one\n"
        f"  {dict(Counter(alert.intent.value for alert in every))}"
    )


def report_masking(rows: Sequence[Row]) -> None:
    texts, _ = run(as_messages(rows))
    outcomes = []
    for row, text in zip(rows, texts, strict=True):
        for slot, tagged in groupby(zip(row["text"].split(), row["slots"], strict=False), lambda pair: pair[1]):
            if slot in _CUES:
                value = " ".join(word for word, _ in tagged)
                is_masked = not re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)
                outcomes.append((bool(_CUES[slot].search(row["text"])), is_masked))
    for kind, masked in (("recognisable", [m for cued, m in outcomes if cued]), ("all", [m for _, m in outcomes])):
        print(f"multidogo: masked {sum(masked) / len(masked):.1%} of {len(masked)} {kind} values")


def main(corpora: str, split: str = "validation") -> None:
    def rows(name: str) -> list[Row]:
        corpus = Corpus(f"security/{name}")
        if split == "test":
            return list(corpus.rows(Path(corpora), "test"))
        return [row for row in corpus.rows(Path(corpora)) if is_held_out(row["conversation_id"])]

    report_written()
    report_masking(rows("multidogo"))
    for name in ("benign_chat", "benign_email", *["scam_email"] * (split == "test")):
        report_alerts(name, rows(name))


if __name__ == "__main__":
    main(*sys.argv[1:])
