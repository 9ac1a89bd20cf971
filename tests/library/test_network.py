"""The packed network against plain renderings of the paper's equations."""

import numpy as np
import torch
from torch import nn

from illocute.network.dah import Turn
from illocute.network.packing import Packing

UTTERANCES = [[1, 40, 41, 2], [1, 2], [1, 45, 44, 43, 40, 2], [1, 42, 2], [1, 41, 41, 2]]
TURNS = [Turn.UNKNOWN, Turn.CHANGED, Turn.UNKNOWN, Turn.SAME, Turn.CHANGED]


def torch_cell(pair, which):
    cell = nn.GRUCell(pair.input_weight.shape[1], pair.size)
    cell.load_state_dict(
        {
            "weight_ih": pair.input_weight[which].T,
            "weight_hh": pair.state_weight[which].T,
            "bias_ih": pair.input_bias[which, 0],
            "bias_hh": pair.state_bias[which, 0],
        }
    )
    return cell


def run_cell(cell, inputs):
    states = [None]
    for row in inputs:
        states.append(cell(row, states[-1]))
    return torch.stack(states[1:])


def plain_scores(network, utterances, turns):
    """One conversation, one utterance at a time, with torch's own GRU."""
    encoder, attention = network.encoder, network.attention
    states, acts, topics = [torch.zeros(network.config.state_size)] * 2, [], []
    for pieces, turn in zip(utterances, turns, strict=True):
        embedded = encoder._embed(np.array(pieces))
        forwards = run_cell(torch_cell(encoder.gru, 0), embedded)
        backwards = run_cell(torch_cell(encoder.gru, 1), embedded.flip(0)).flip(0)
        words = torch.cat([forwards, backwards], 1)  # equation 1
        energies = torch.tanh(attention.keys(words) + attention.query(torch.cat(states))).chunk(2, 1)
        summaries = [(energies[task] @ attention.relevance[task]).softmax(0) @ words for task in (0, 1)]  # 3 to 5
        states = [
            torch_cell(network.taggers, task)(torch.cat([summaries[task], network.turns.weight[turn]]), states[task])
            for task in (0, 1)
        ]
        acts.append(network.act_head(torch.cat([states[0], summaries[0]])))
        topics.append(network.topic_head(torch.cat([states[1], summaries[1]])))
    return torch.stack(acts), torch.stack(topics)


def test_batched_scores_equal_the_equations_applied_one_utterance_at_a_time(model):
    scores = model.network(UTTERANCES, TURNS, Packing([2, 3]))
    for rows in (slice(0, 2), slice(2, 5)):
        acts, topics = plain_scores(model.network, UTTERANCES[rows], TURNS[rows])
        torch.testing.assert_close(scores.acts[rows].flatten(1), acts)
        torch.testing.assert_close(scores.topics[rows], topics)


def test_hindsight_comes_from_the_next_utterances_of_the_same_conversation_only(model):
    packing = Packing([1, 4])
    scores = model.network(UTTERANCES, TURNS, packing)
    acts = scores.acts
    wanted = [
        acts[0, 0],
        acts[1, 0] + acts[2, 1] + acts[3, 2],
        acts[2, 0] + acts[3, 1] + acts[4, 2],
        acts[3, 0] + acts[4, 1],
        acts[4, 0],
    ]
    torch.testing.assert_close(scores.with_hindsight(packing), torch.stack(wanted))
