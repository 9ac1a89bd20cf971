"""Label conversations with one model's probabilities, for another model to learn from."""

from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from msgspec.structs import replace

from illocute.model import Model
from illocute.network.crf import rule_out
from illocute.training.corpus import Conversation, Row
from illocute.training.examples import Window, in_batches

_NEGLIGIBLE = 1e-3


def teach(teacher: Model, conversations: Sequence[Conversation]) -> Iterator[Conversation]:
    """Give every row the teacher's probabilities, within the acts that its own label allows.

    The teacher sees the whole conversation. That suits live labels too: averaged over what may follow, its
    probabilities are the filtered ones.
    """
    marginals = _marginals(teacher, conversations)
    for rows in conversations:
        yield [_taught(row, teacher.acts, found) for row, found in zip(rows, islice(marginals, len(rows)), strict=True)]


def _marginals(teacher: Model, conversations: Sequence[Conversation]) -> Iterator[list[float]]:
    for batch in in_batches((Window.of(rows, teacher) for rows in conversations), 1024):
        with torch.no_grad():
            scores = batch.score(teacher).with_hindsight(batch.packing)
        allowed = torch.as_tensor(batch.weights > 0, device=scores.device)
        yield from teacher.network.act_crf.marginals(rule_out(scores, allowed), batch.packing).tolist()


def _taught(row: Row, acts: Sequence[str], probabilities: Sequence[float]) -> Row:
    likely = {act: round(share, 4) for act, share in zip(acts, probabilities, strict=True) if share >= _NEGLIGIBLE}
    return replace(row, act=likely)
