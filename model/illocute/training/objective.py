"""What training minimises, and what validation measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import one_hot

from illocute.model import Model
from illocute.network.crf import CRF, rule_out
from illocute.training.examples import Batch
from illocute.training.topic_labels import NO_TOPIC


def joint_loss(model: Model, batch: Batch, topic_weight: float) -> Tensor:
    """Equation 10, per utterance.

    The act term is the mean of two losses: the CRF's on scores with hindsight, which trains re-decoding, and that of
    the filtered marginals, which makes the live probabilities mean what they say.
    """
    network, scores = model.network, batch.score(model)
    weights, taught, topics = (
        torch.as_tensor(array, device=scores.acts.device) for array in (batch.weights, batch.taught, batch.topics)
    )
    live = network.act_crf.filter(scores.live, batch.packing).log_marginals
    live_loss = torch.where(taught, -(weights * live).sum(1), _set_loss(live, weights > 0)).sum()

    # A path drawn from a teacher's probabilities gives the expected loss without a second kind of CRF loss.
    drawn = one_hot(torch.multinomial(weights, 1)[:, 0], len(model.acts)).bool()
    allowed = torch.where(taught[:, None], drawn, weights > 0)
    path_loss = network.act_crf.loss(scores.with_hindsight(batch.packing), batch.packing, allowed)

    loss = (live_loss + path_loss) / 2
    if topic_weight:
        allowed = one_hot(topics.clamp(min=0), scores.topics.shape[1]).bool() | (topics == NO_TOPIC)[:, None]
        loss = loss + topic_weight * network.topic_crf.loss(scores.topics, batch.packing, allowed)
    return loss / len(batch)


def _set_loss(log_marginals: Tensor, allowed: Tensor) -> Tensor:
    return -rule_out(log_marginals, allowed).logsumexp(1)


@dataclass(frozen=True)
class Validation:
    """The live labels' scores on the labelled rows, once the act scores are multiplied by `sharpness`."""

    accuracy: float
    loss: float
    sharpness: float


@torch.no_grad()
def validate(model: Model, batches: Sequence[Batch]) -> Validation:
    """Measure the live labels at the temperature that suits them best (Guo et al. 2017)."""
    model.network.eval()
    scores = [batch.score(model).live.cpu() for batch in batches]
    allowed = torch.cat([torch.from_numpy(batch.weights > 0) for batch in batches])
    labelled = ~allowed.all(1)
    scaled = CRF(len(model.acts))

    def log_marginals(sharpness: float) -> Tensor:
        scaled.load_state_dict({name: sharpness * value for name, value in model.network.act_crf.state_dict().items()})
        filtered = (scaled.filter(sharpness * live, batch.packing) for live, batch in zip(scores, batches, strict=True))
        return torch.cat([result.log_marginals for result in filtered])

    def loss(sharpness: float) -> float:
        return _set_loss(log_marginals(sharpness), allowed)[labelled].mean().item()

    best = minimize_scalar(loss, bounds=(0.25, 2.0), method="bounded", options={"xatol": 0.01})
    right = allowed.gather(1, log_marginals(best.x).argmax(1, keepdim=True))[labelled]
    return Validation(right.float().mean().item(), float(best.fun), float(best.x))
