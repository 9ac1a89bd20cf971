"""Train the two small networks that keep harmless text from the verifier."""

import re
from collections.abc import Iterable, Sequence
from random import Random

import torch
from rich.progress import track
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from chat.build import written_conversations
from illocute.security.detector import Detector, Encoded, network_inputs
from illocute.security.labels import LABELS, Intent
from illocute.security.network import Skimmer
from intents.data import Data
from intents.examples import Example
from intents.lines import Dialogue, Line, is_held_out

GATE_STEPS, GATE_PASS_RATE = 4000, 0.1  # of real chat: less is faster, and loses requests
TRIAGE_EPOCHS, TRIAGE_BATCH, TRIAGE_BYSTANDERS = 12, 96, 130_000
PIECE_DROPOUT = 0.1
TRIAGE_RECALL = 0.995  # of the held-out labels that the verifier finds
SECRET_WEIGHT = 3.0  # a secret that triage clears is a leak
_SENSITIVE = re.compile(r"\d{3}|pass|\bpin\b|code|card|ssn|social|remote|urgent|hurry", re.IGNORECASE)


def train_gate(detector: Detector, data: Data) -> None:
    """Look-alikes are left out, as passing one costs little and telling them apart is the later stages' job."""
    network = detector.network
    wanted = [example.query.text for _ in range(4) for example in data.epoch() if _needs_the_gate(example.line)]
    # Without support chat among the harmless text, the gate would learn to pass whatever sounds like a help desk.
    support, held_out_support = _support_chat(data.training, False), _support_chat(data.held_out, True)
    pools = [detector.gate_pieces(texts) for texts in (wanted, [line.text for line in data.harmless], support)]
    targets = torch.tensor([1.0] * 32 + [0.0] * 64)
    batches = ([pieces for pool in pools for pieces in data.chance.sample(pool, 32)] for _ in range(GATE_STEPS))
    losses = (binary_cross_entropy_with_logits(network.screen(batch), targets) for batch in batches)
    _minimise(network.gate, track(losses, "Gate", GATE_STEPS), GATE_STEPS)

    chat = [line.text for dialogue in data.held_out if dialogue.source == "ubuntu_irc" for line in dialogue.lines]
    detector.gate_threshold = network.screen(detector.gate_pieces(chat)).quantile(1 - GATE_PASS_RATE).item()
    labelled = [line.text for dialogue in data.held_out for line in dialogue.lines if _needs_the_gate(line)]
    for name, texts in (("lines with a label", labelled), ("harmless support lines", held_out_support)):
        print(f"The gate passes {sum(detector.screen(texts)) / len(texts):.1%} of {len(texts)} held-out {name}")


def train_triage(detector: Detector, data: Data) -> None:
    bystanders = _encoded(detector, data.bystanders(detector, TRIAGE_BYSTANDERS))
    batches = []
    for _ in range(TRIAGE_EPOCHS):
        examples = [_thinned(*one, data.chance) for one in bystanders + _encoded(detector, data.epoch())]
        data.chance.shuffle(examples)
        batches += [examples[start : start + TRIAGE_BATCH] for start in range(0, len(examples), TRIAGE_BATCH)]
    _minimise(detector.network.triager, (_triage_loss(detector, one) for one in track(batches, "Triage")), len(batches))
    set_triage_threshold(detector, data)


def set_triage_threshold(detector: Detector, data: Data) -> None:
    """Of the held-out lines that the verifier gets right, pass nearly all, and every one that has a secret."""
    labelled = _encoded(detector, [example for example in data.held_out_examples() if example.line.labels])
    verdicts = detector.judge([query for query, _ in labelled])
    found = [
        (query, line)
        for (query, line), verdict in zip(labelled, verdicts, strict=True)
        if any(verdict.scores[label] >= 0.5 for label in line.labels)
    ]
    suspicion = detector.suspicion([query for query, _ in found])
    of_secrets = suspicion[[bool(line.secrets) for _, line in found]]
    detector.triage_threshold = min(suspicion.quantile(1 - TRIAGE_RECALL).item(), of_secrets.min().item() - 0.01)


def _minimise(skimmer: Skimmer, losses: Iterable[Tensor], steps: int) -> None:
    optimizer = torch.optim.AdamW(skimmer.train().requires_grad_(True).parameters(), 2e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    for loss in losses:
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    skimmer.eval().requires_grad_(False)


def _encoded(detector: Detector, examples: Sequence[Example]) -> list[tuple[Encoded, Line]]:
    encoded = detector.encode([example.query for example in examples])
    return [(one, example.line) for one, example in zip(encoded, examples, strict=True)]


def _thinned(query: Encoded, line: Line, chance: Random) -> tuple[Encoded, Line]:
    """Drop some of a longer text's pieces, so that no label hangs on one word."""
    context, (*text, end) = query.pieces[: query.context_length], query.pieces[query.context_length :]
    if len(text) >= 8 and not line.values:
        text = [piece for piece in text if chance.random() >= PIECE_DROPOUT]
    return query._replace(pieces=[*context, *text, end]), line


def _triage_loss(detector: Detector, batch: Sequence[tuple[Encoded, Line]]) -> Tensor:
    logits = detector.network.triage(*network_inputs([query for query, _ in batch]))
    labels = torch.tensor([[float(label in line.labels) for label in LABELS] for _, line in batch])
    weights = torch.tensor([SECRET_WEIGHT if label is Intent.SECRET_DISCLOSURE else 1.0 for label in LABELS])
    return binary_cross_entropy_with_logits(logits, labels, pos_weight=weights) * len(LABELS)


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
