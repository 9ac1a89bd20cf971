"""The detector's training data: labelled lines, and real ones that are presumed harmless."""

import random
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

from illocute.security.detector import Detector
from illocute.security.labels import Intent
from intents.examples import Example, Variation, example_at
from intents.lines import Dialogue, Line, public_dialogues, written_dialogues

SEED = 1
PUBLIC_SHARE = 0.35  # of the labelled harmless lines, drawn afresh each epoch


class Data:
    def __init__(self, corpora: Path) -> None:
        dialogues = [*written_dialogues(), *public_dialogues(corpora)]
        self.training = [dialogue for dialogue in dialogues if not dialogue.is_held_out]
        self.held_out = [dialogue for dialogue in dialogues if dialogue.is_held_out]
        self.chance = random.Random(SEED)
        self.harmless = _presumed_harmless(self.training)
        self.chance.shuffle(self.harmless)
        self.variation = Variation([line for line in self.harmless if len(line.text) < 100], self.chance)

    def epoch(self) -> list[Example]:
        return list(self._draw())

    def bystanders(self, detector: Detector, sample: int) -> list[Example]:
        """Real lines that get a second look in use: those of a sample that pass the gate, or follow a request."""
        ordinary = [
            one.lines for one in self.training if one.source in ("ubuntu_irc", "spamassassin", "twitter_support")
        ]
        places = [(lines, at) for lines in ordinary for at, line in enumerate(lines) if not line.was_mined]
        places = self.chance.sample(places, sample)
        passed = detector.screen([lines[at].text for lines, at in places])
        examples = [example_at(*place) for place in compress(places, passed)]
        asks = [line for one in self.training for line in one.lines if Intent.SECRET_REQUEST in line.labels]
        for lines, at in places[: len(examples) // 2]:
            before = lines[max(0, at - self.chance.randrange(4)) : at]
            if before or " " in lines[at].text:  # a lone word straight after a request may well be the answer
                examples.append(example_at([self.chance.choice(asks), *before, lines[at]], len(before) + 1))
        return examples

    def held_out_examples(self) -> list[Example]:
        places = ((one.lines, at) for one in self.held_out for at, line in enumerate(one.lines) if line.is_labelled)
        return [example_at(*place) for place in places]

    def _draw(self) -> Iterator[Example]:
        for dialogue in self.training:
            if dialogue.source == "written":
                yield from self.variation.of_written(dialogue)
                continue
            for position, line in enumerate(dialogue.lines):
                if line.is_labelled and (line.labels or line.values or self.chance.random() < PUBLIC_SHARE):
                    yield self.variation.of_public(dialogue.lines, position)


def _presumed_harmless(dialogues: Sequence[Dialogue]) -> list[Line]:
    """Real lines that mining did not pick, from the corpora in which secrets are not routine."""
    ordinary = (dialogue for dialogue in dialogues if dialogue.source not in ("written", "star", "multidogo"))
    return [line for dialogue in ordinary for line in dialogue.lines if not line.was_mined]
