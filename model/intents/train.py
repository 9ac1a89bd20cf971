"""Train the bundled detector: `python -m intents.train CORPORA OUTPUT [start] [gate] [verifier] [triage]`.

Each stage saves the folder. Without `start`, the stages go on from what is in it.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from rich.progress import track
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from illocute.labels import DAMSL
from illocute.model import Model
from illocute.network.dah import Turn
from illocute.network.packing import Packing
from illocute.security.detector import Detector, network_inputs
from illocute.security.labels import LABELS, SECRET_KINDS, Intent
from intents.data import SEED, Data
from intents.examples import Example
from intents.screening import train_gate, train_triage
from intents.start import untrained_detector

EPOCHS, BATCH, LEARNING_RATE = 6, 24, 1.5e-4
ACT_WEIGHT, SECRET_WEIGHT, GLANCE_WEIGHT = 0.1, 2.0, 0.3
BYSTANDER_SAMPLE = 40_000  # lines, of which the gate passes about a tenth


def verifier_loss(detector: Detector, chat: Model, examples: Sequence[Example]) -> Tensor:
    encoded = detector.encode([example.query for example in examples])
    glance = detector.network.glance(*network_inputs(encoded))
    logits = detector.network.verify(glance)
    labels = torch.tensor([[float(label in example.line.labels) for label in LABELS] for example in examples])
    kinds = []
    for example, one in zip(examples, encoded, strict=True):
        secrets, offsets = example.line.secrets, detector.offsets(one)
        inside = ([s.kind for s in secrets if s.start < end and start < s.end] for start, end in offsets)
        kinds += [1 + SECRET_KINDS.index(k[0]) if k else 0 for k in inside] + [-100]
    return (
        binary_cross_entropy_with_logits(logits.labels, labels, reduction="sum") / len(examples)
        + GLANCE_WEIGHT * binary_cross_entropy_with_logits(glance.labels, labels, reduction="sum") / len(examples)
        + SECRET_WEIGHT * cross_entropy(logits.kinds, torch.tensor(kinds))
        + ACT_WEIGHT * cross_entropy(logits.acts, _acts(chat, [example.query.text for example in examples]))
    )


def _acts(chat: Model, texts: Sequence[str]) -> Tensor:
    """The chat model's probabilities, which teach the verifier its own dialogue acts."""
    packing = Packing([1] * len(texts))
    scores = chat.network.forward(chat.vocabulary.encode(texts), [Turn.UNKNOWN] * len(texts), packing)
    return chat.network.act_crf.filter(scores.live, packing).log_marginals.exp()[:, [chat.acts.index(a) for a in DAMSL]]


def train_verifier(detector: Detector, data: Data, output: Path) -> None:
    network, chat = detector.network.float(), Model.load()
    heads = [parameter for name, parameter in network.named_parameters() if "_head." in name]
    body = [*network.layers.parameters(), *network.norm.parameters(), network.positions, network.sides]
    for parameter in (*body, *heads):
        parameter.requires_grad_(True)
    optimizer = torch.optim.AdamW([{"params": body}, {"params": heads}], fused=True)
    for epoch in range(EPOCHS):
        examples = data.epoch() + data.bystanders(detector, BYSTANDER_SAMPLE)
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
    network.freeze()


def report(detector: Detector, data: Data) -> None:
    """Triage and the verifier, line by line, on held-out labelled text."""
    examples = data.held_out_examples()
    verdicts = detector.verify([example.query for example in examples])
    for intent in Intent:
        pairs = [(intent in e.line.labels, v.scores[intent] >= 0.5) for e, v in zip(examples, verdicts, strict=True)]
        hits, misses, false = (pairs.count(pair) for pair in [(True, True), (True, False), (False, True)])
        print(f"{intent:20} found {hits} of {hits + misses}, and {false} false in {len(pairs)} lines", flush=True)


def main(corpora: str, output: str, *stages: str) -> None:
    torch.manual_seed(SEED)
    data, folder, stages = Data(Path(corpora)), Path(output), stages or ("start", "gate", "verifier", "triage")
    detector = untrained_detector() if "start" in stages else Detector.load(folder)
    if "gate" in stages:
        train_gate(detector, data)
        detector.save(folder)
    if "verifier" in stages:
        train_verifier(detector, data, folder)
    if "triage" in stages:
        train_triage(detector, data)
        detector.save(folder)
    report(detector, data)


if __name__ == "__main__":
    main(*sys.argv[1:])
