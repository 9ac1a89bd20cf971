"""A linear-chain CRF (equations 6 and 7) for sequences that have no known end."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from illocute.network.packing import Packing, take

# Finite, so that a ruled-out label gives zero gradients and not NaN.
_RULED_OUT = -1e4


class Filtered(NamedTuple):
    log_marginals: Tensor  # [rows, labels]: log p(label | this row and those before it)
    log_evidence: Tensor  # [rows]: a sequence's rows sum to its log partition function
    priors: Tensor  # [sequences, labels]: what `filter` needs to continue each sequence


class CRF(nn.Module):
    """Start and transition scores. There are no end scores, since a live conversation may always go on."""

    def __init__(self, labels: int, learned: bool = True) -> None:
        """Unless they are `learned`, the scores stay zero, which leaves a softmax over each row."""
        super().__init__()
        self.start = nn.Parameter(torch.zeros(labels), learned)
        self.transitions = nn.Parameter(torch.zeros(labels, labels), learned)  # [from, to]

    def filter(self, scores: Tensor, packing: Packing, priors: Tensor | None = None) -> Filtered:
        """Run the forward recursion, normalised at each step.

        Args:
            scores: [rows, labels] emission scores, sequence after sequence.
            packing: the sequences' lengths.
            priors: [sequences, labels] from an earlier call, or none to start every sequence afresh.
        """
        wanted = (len(packing.rows), len(self.start))
        if scores.shape != wanted:
            raise ValueError(f"expected scores of shape {wanted}, got {tuple(scores.shape)}")
        prior = self.start[None] if priors is None else take(priors, packing.longest_first)
        weights = self.transitions.exp()
        joints = []
        for step_scores in packing.pack(scores).split_with_sizes(packing.sizes):
            joints.append(prior[: len(step_scores)] + step_scores)
            prior = (joints[-1].softmax(1) @ weights).log()
        joint = packing.unpack(torch.cat(joints))
        evidence = joint.logsumexp(1)
        log_marginals = joint - evidence[:, None]
        return Filtered(log_marginals, evidence, (take(log_marginals, packing.last_rows).exp() @ weights).log())

    def log_partition(self, scores: Tensor, packing: Packing) -> Tensor:
        """The log partition function, summed over the sequences."""
        return self.filter(scores, packing).log_evidence.sum()

    def loss(self, scores: Tensor, packing: Packing, allowed: Tensor) -> Tensor:
        """-log p(every label is one that the mask `allowed` admits), summed over the sequences."""
        return self.log_partition(scores, packing) - self.log_partition(rule_out(scores, allowed), packing)

    def marginals(self, scores: Tensor, packing: Packing) -> Tensor:
        """p(label | the whole sequence), which is the gradient of the log partition function."""
        with torch.enable_grad():
            scores = scores.detach().requires_grad_()
            return torch.autograd.grad(self.log_partition(scores, packing), scores)[0]


def rule_out(scores: Tensor, allowed: Tensor) -> Tensor:
    return scores.masked_fill(~allowed, _RULED_OUT)
