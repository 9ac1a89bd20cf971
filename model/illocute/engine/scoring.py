"""Run the network and LDA over the next utterances of many conversations at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from illocute.arrays import Floats
from illocute.model import Model
from illocute.network.dah import Turn
from illocute.network.packing import Packing

# Utterances in one pass, which bounds the memory that a huge message takes.
SLICE = 512


class Utterance(NamedTuple):
    conversation_id: str
    text: str
    turn: Turn


class Scored(NamedTuple):
    marginals: list[float]  # forward-filtered, by act
    scores: Floats  # [1 + lookahead, acts]
    topic_counts: Floats | None  # [topics], or none without a content word


def score(model: Model, contexts: dict[str, bytes], utterances: Sequence[Utterance]) -> list[Scored]:
    """Score the utterances in order, moving each conversation's entry in `contexts` past them."""
    slices = (utterances[start : start + SLICE] for start in range(0, len(utterances), SLICE))
    with torch.inference_mode():
        return [scored for part in slices for scored in _score_slice(model, contexts, part)]


def _score_slice(model: Model, contexts: dict[str, bytes], utterances: Sequence[Utterance]) -> Iterator[Scored]:
    positions = defaultdict(list)
    for position, utterance in enumerate(utterances):
        positions[utterance.conversation_id].append(position)
    order = [position for group in positions.values() for position in group]
    texts = [utterances[position].text for position in order]
    packing = Packing([len(group) for group in positions.values()])

    network, memory_size = model.network, model.network.memory_size
    fresh = bytes(4 * memory_size) + network.act_crf.start.numpy(force=True).tobytes()
    stored = bytearray().join(contexts[conversation] or fresh for conversation in positions)
    before = torch.frombuffer(stored, dtype=torch.float32).view(len(positions), -1)
    scores = network.forward(
        model.vocabulary.encode(texts),
        [utterances[position].turn for position in order],
        packing,
        before[:, :memory_size],
    )
    filtered = network.act_crf.filter(scores.live, packing, before[:, memory_size:])
    after = torch.cat([scores.memory, filtered.priors], 1).numpy()
    contexts.update(zip(positions, map(np.ndarray.tobytes, after), strict=True))

    marginals = filtered.log_marginals.double().exp().round(decimals=4).tolist()
    act_scores, topic_counts = scores.acts.numpy(), model.topics.infer(texts)
    topical = set(np.flatnonzero(topic_counts.any(axis=1)).tolist())
    for row in np.argsort(order).tolist():
        yield Scored(marginals[row], act_scores[row], topic_counts[row] if row in topical else None)
