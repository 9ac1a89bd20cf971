"""The packed network against plain renderings of the paper's equations."""

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from torch import nn

from illocute.network.config import TransformerConfig
from illocute.network.dah import DAHCRF, Turn
from illocute.network.gru import tanh
from illocute.network.packing import Packing, take
from illocute.network.tables import PieceTable
from tests.support.models import TINY, random_model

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


def test_tanh_is_the_same_on_few_values_and_on_many():
    for count in (7, 70_000):
        values = torch.linspace(-40, 40, count, requires_grad=True)
        ours, theirs = tanh(values.clone()), values.tanh()
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(one.sum(), values) for one in (ours, theirs)))


def test_a_full_table_starts_again(monkeypatch):
    monkeypatch.setattr("illocute.network.tables.KEPT_PIECES", 4)
    table, chance = PieceTable(9), np.random.default_rng(0)
    with torch.inference_mode():
        for size in chance.integers(1, 8, 200):
            pieces = chance.integers(9, size=size)
            found = take(*table.look_up(pieces, lambda new: torch.from_numpy(10.0 * new[:, None])))
            assert found[:, 0].tolist() == (10 * pieces).tolist()


def test_rows_kept_for_tagging_do_not_outlive_training():
    network = random_model().network
    arguments = (UTTERANCES, TURNS, Packing([5]))
    for _ in range(2):
        network.encoder.words.weight.add_(0.5)
        trained = network(*arguments).acts
        with torch.inference_mode():
            network(UTTERANCES[:2], TURNS[:2], Packing([2]))
            torch.testing.assert_close(network(*arguments).acts, trained)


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


@pytest.mark.parametrize("is_dual", [True, False])
def test_only_dual_attention_lets_the_topic_state_reach_the_acts(is_dual):
    network, packing = random_model(config=replace(TINY, dual_attention=is_dual)).network, Packing([5])
    memory = torch.zeros(3, 1, network.memory_size)
    memory[1, :, TINY.state_size :] = memory[2, :, : TINY.state_size] = 1
    plain, other_topics, other_acts = (network(UTTERANCES, TURNS, packing, one) for one in memory)
    assert torch.equal(plain.acts, other_topics.acts) != is_dual
    assert torch.equal(plain.topics, other_acts.topics) != is_dual
    assert not torch.equal(plain.attention[0], other_acts.attention[0])


@pytest.mark.parametrize("speakers", [True, False])
def test_turns_count_only_with_the_speaker_feature(speakers):
    network = random_model(config=replace(TINY, speakers=speakers)).network
    first, second = (network(UTTERANCES, [turn] * 5, Packing([5])).acts for turn in (Turn.SAME, Turn.CHANGED))
    assert torch.equal(first, second) != speakers


def test_the_backward_gru_reads_each_conversation_from_its_own_end():
    taggers = random_model(config=replace(TINY, lookahead=0, backward=True)).network.backward
    inputs = torch.randn(5, 2, taggers.grus.input_weight.shape[1])
    acts, _ = taggers(inputs, Packing([2, 3]))
    for rows in (slice(0, 2), slice(2, 5)):
        states = run_cell(torch_cell(taggers.grus, 0), inputs[rows, 0].flip(0)).flip(0)
        torch.testing.assert_close(acts[rows], taggers.act_head(states))


def test_an_encoder_that_reads_the_turn_before_resumes_from_memory():
    sizes = {
        "vocab_size": 50,
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 8,
    }
    encoder = TransformerConfig(architecture={"model_type": "bert", "initializer_range": 0.5, **sizes}, context=3)
    network = DAHCRF(replace(TINY, encoder=encoder), 50, 4, 3).eval()
    together = network(UTTERANCES * 2, TURNS * 2, Packing([5, 5])).acts
    memory = None
    for row, (pieces, turn) in enumerate(zip(UTTERANCES, TURNS, strict=True)):
        scores = network([pieces], [turn], Packing([1]), memory)
        torch.testing.assert_close(together[[row, 5 + row]], scores.acts.expand(2, -1, -1), atol=1e-4, rtol=0)
        memory = scores.memory
    forgetful = torch.cat([memory[:, :-3], torch.zeros(1, 3)], 1)
    heard, unheard = (network([[1, 2]], [Turn.SAME], Packing([1]), one).acts for one in (memory, forgetful))
    assert not torch.allclose(heard, unheard, atol=1e-4)
