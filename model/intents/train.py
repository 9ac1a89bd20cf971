"""Train the bundled detector: `python -m intents.train CORPORA OUTPUT [gate] [verifier]`.

Each stage saves the folder as it goes. Given alone, `verifier` goes on from what is in the folder.
"""

import random
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import torch
from rich.progress import track
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from chat.build import written_conversations
from illocute.labels import DAMSL
from illocute.model import Model
from illocute.network.dah import Turn
from illocute.network.packing import Packing
from illocute.security.detector import Detector
from illocute.security.labels import LABELS, SECRET_KINDS, Intent
from intents.examples import Example, Variation, example_at
from intents.lines import Dialogue, Line, is_held_out, public_dialogues, written_dialogues
from intents.start import untrained_detector

SEED = 1
EPOCHS, BATCH, LEARNING_RATE = 6, 24, 1.5e-4
PUBLIC_SHARE = 0.35  # of the labelled harmless lines, drawn afresh each epoch
ACT_WEIGHT, SECRET_WEIGHT = 0.1, 2.0
BYSTANDER_SAMPLE = 22_000  # lines, of which the gate passes about a tenth
GATE_STEPS, GATE_PASS_RATE = 2000, 0.1  # of real chat: less is faster, and loses requests
_SENSITIVE = re.compile(r"\d{3}|pass|\bpin\b|code|card|ssn|social|remote|urgent|hurry", re.IGNORECASE)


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

    def bystanders(self, detector: Detector) -> list[Example]:
        """Real lines that reach the verifier in use: past the gate, or merely said after somebody's request."""
        ordinary = [
            one.lines for one in self.training if one.source in ("ubuntu_irc", "spamassassin", "twitter_support")
        ]
        places = [(lines, at) for lines in ordinary for at, line in enumerate(lines) if not line.was_mined]
        places = self.chance.sample(places, BYSTANDER_SAMPLE)
        passed = detector.screen([lines[at].text for lines, at in places])
        examples = [example_at(*place) for place in compress(places, passed)]
        asks = [line for one in self.training for line in one.lines if Intent.SECRET_REQUEST in line.labels]
        for lines, at in places[: len(examples) // 2]:
            before = lines[max(0, at - self.chance.randrange(4)) : at]
            if before or " " in lines[at].text:  # a lone word straight after a request may well be the answer
                examples.append(example_at([self.chance.choice(asks), *before, lines[at]], len(before) + 1))
        return examples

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


def verifier_loss(detector: Detector, chat: Model, examples: Sequence[Example]) -> Tensor:
    encoded = [detector.encode(example.query) for example in examples]
    logits = detector.network.verify([one.pieces for one in encoded], [one.context_length for one in encoded])
    labels = torch.tensor([[float(label in example.line.labels) for label in LABELS] for example in examples])
    kinds = []
    for example, one in zip(examples, encoded, strict=True):
        secrets = example.line.secrets
        inside = ([s.kind for s in secrets if s.start < end and start < s.end] for start, end in one.offsets)
        kinds += [-100] * one.context_length + [1 + SECRET_KINDS.index(k[0]) if k else 0 for k in inside] + [-100]
    return (
        binary_cross_entropy_with_logits(logits.labels, labels, reduction="sum") / len(examples)
        + SECRET_WEIGHT * cross_entropy(logits.kinds, torch.tensor(kinds))
        + ACT_WEIGHT * cross_entropy(logits.acts, _acts(chat, [example.query.text for example in examples]))
    )


def _acts(chat: Model, texts: Sequence[str]) -> Tensor:
    """The chat model's probabilities, which teach the verifier its own dialogue acts."""
    packing = Packing([1] * len(texts))
    scores = chat.network.forward(chat.vocabulary.encode(texts), [Turn.UNKNOWN] * len(texts), packing)
    return chat.network.act_crf.filter(scores.live, packing).log_marginals.exp()[:, [chat.acts.index(a) for a in DAMSL]]


def train_verifier(detector: Detector, data: Data, output: Path) -> None:
    network, chat = detector.network, Model.load()
    heads = [parameter for name, parameter in network.named_parameters() if "_head." in name]
    body = [*network.layers.parameters(), *network.norm.parameters(), network.positions, network.sides]
    for parameter in (*body, *heads):
        parameter.requires_grad_(True)
    optimizer = torch.optim.AdamW([{"params": body}, {"params": heads}], fused=True)
    for epoch in range(EPOCHS):
        examples = data.epoch() + data.bystanders(detector)
        data.chance.shuffle(examples)
        for start in track(range(0, len(examples), BATCH), f"Verifier, epoch {epoch + 1}"):
            elapsed = (epoch + (start + 1) / len(examples)) / EPOCHS
            for group, peak in zip(optimizer.param_groups, (LEARNING_RATE, 10 * LEARNING_RATE), strict=True):
                group["lr"] = peak * min(elapsed / 0.05, (1 - elapsed) / 0.95)
            optimizer.zero_grad()
            torch.autograd.backward(verifier_loss(detector, chat, examples[start : start + BATCH]))
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
        detector.save(output)
    report(detector, data)


def train_gate(detector: Detector, data: Data, output: Path) -> None:
    """Look-alikes are left out, as passing one costs little and telling them apart is the verifier's job."""
    network = detector.network.train()
    network.gate.requires_grad_(True)
    wanted = [example.query.text for _ in range(4) for example in data.epoch() if _needs_the_gate(example.line)]
    # Without support chat among the harmless text, the gate would learn to pass whatever sounds like a help desk.
    support, held_out_support = _support_chat(data.training, False), _support_chat(data.held_out, True)
    pools = [detector.gate_pieces(texts) for texts in (wanted, [line.text for line in data.harmless], support)]
    optimizer = torch.optim.AdamW(network.gate.parameters(), 2e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, GATE_STEPS)
    targets = torch.tensor([1.0] * 32 + [0.0] * 64)
    for _ in track(range(GATE_STEPS), "Gate"):
        logits = network.screen([pieces for pool in pools for pieces in data.chance.sample(pool, 32)])
        optimizer.zero_grad()
        torch.autograd.backward(binary_cross_entropy_with_logits(logits, targets))
        optimizer.step()
        schedule.step()
    network.eval()
    chat = [line.text for dialogue in data.held_out if dialogue.source == "ubuntu_irc" for line in dialogue.lines]
    with torch.no_grad():
        detector.gate_threshold = network.screen(detector.gate_pieces(chat)).quantile(1 - GATE_PASS_RATE).item()
    detector.save(output)
    labelled = [line.text for dialogue in data.held_out for line in dialogue.lines if _needs_the_gate(line)]
    for name, texts in (("lines with a label", labelled), ("harmless support lines", held_out_support)):
        print(f"The gate passes {sum(detector.screen(texts)) / len(texts):.1%} of {len(texts)} held-out {name}")


def _support_chat(dialogues: Sequence[Dialogue], held_out: bool) -> list[str]:
    """The chat model's written conversations, and role play with no word or number that could be about a secret."""
    written = (rows for rows in written_conversations() if is_held_out(str(rows[0].conversation_id)) == held_out)
    played = (line.text for one in dialogues if one.source in ("star", "multidogo") for line in one.lines)
    texts = {row.text for rows in written for row in rows} | set(played)
    return sorted(text for text in texts if not _SENSITIVE.search(text))


def _needs_the_gate(line: Line) -> bool:
    """A bare value says nothing by itself. It reaches the verifier because a request is open."""
    words = len(line.text) - sum(value.end - value.start for value in line.values)
    return bool(line.labels or line.secrets) and (words > 6 or not line.values)


def report(detector: Detector, data: Data) -> None:
    """The verifier alone, line by line, on held-out labelled text."""
    examples = [
        example_at(dialogue.lines, position)
        for dialogue in data.held_out
        for position, line in enumerate(dialogue.lines)
        if line.is_labelled
    ]
    verdicts = detector.verify([example.query for example in examples])
    for intent in Intent:
        pairs = [(intent in e.line.labels, v.scores[intent] >= 0.5) for e, v in zip(examples, verdicts, strict=True)]
        hits, misses, false = (pairs.count(pair) for pair in [(True, True), (True, False), (False, True)])
        print(f"{intent:20} found {hits} of {hits + misses}, and {false} false in {len(pairs)} lines", flush=True)


def main(corpora: str, output: str, *stages: str) -> None:
    torch.manual_seed(SEED)
    data, folder, stages = Data(Path(corpora)), Path(output), stages or ("gate", "verifier")
    detector = untrained_detector() if "gate" in stages else Detector.load(folder)
    if "gate" in stages:
        train_gate(detector, data, folder)
    if "verifier" in stages:
        train_verifier(detector, data, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
