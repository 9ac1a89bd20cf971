"""Two GRUs that step together."""

import torch
from torch import Tensor, nn


def tanh(values: Tensor) -> Tensor:
    """Overwrites `values`. On many of them, going through torch's sigmoid is five times as fast as its tanh."""
    return values.tanh_() if values.numel() < 4096 else values.mul_(2).sigmoid_().mul(2).sub_(1)


class GRUPair(nn.Module):
    """Two independent GRUs (Cho et al. 2014) sharing each matrix product, as small steps are bound by call overhead.

    The pair is the two directions of the utterance encoder, or the act and topic taggers of a conversation.
    """

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.size = size

        def uniform(rows: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(2, rows, 3 * size).uniform_(-(size**-0.5), size**-0.5))

        self.input_weight, self.input_bias = uniform(input_size), uniform(1)
        self.state_weight, self.state_bias = uniform(size), uniform(1)

    def project(self, inputs: Tensor) -> Tensor:
        """The inputs' share of the gates, which needs no state: [2, N, input_size] -> [2, N, 3 * size]."""
        return torch.baddbmm(self.input_bias, inputs, self.input_weight)

    def run(self, projected: Tensor, sizes: list[int]) -> Tensor:
        """From zero states, over sequences in packed order: [2, rows, 3 * size] -> [2, rows, size]."""
        state, states = projected.new_zeros(2, sizes[0], self.size), []
        for step_inputs in projected.split_with_sizes(sizes, 1):
            state = self.step(step_inputs, state[:, : step_inputs.shape[1]])
            states.append(state)
        return torch.cat(states, 1)

    def step(self, projected: Tensor, state: Tensor) -> Tensor:
        """[2, N, 3 * size] and [2, N, size] -> the next state."""
        parts = [2 * self.size, self.size]
        input_gates, input_new = projected.split_with_sizes(parts, 2)
        state_gates, state_new = torch.baddbmm(self.state_bias, state, self.state_weight).split_with_sizes(parts, 2)
        reset, keep = (input_gates + state_gates).sigmoid_().chunk(2, 2)
        return torch.lerp(tanh(torch.addcmul(input_new, reset, state_new)), state, keep)
