"""A tiny untrained model whose labels depend strongly on context, so that mistakes with state show."""

import re
from itertools import permutations

import numpy as np
import torch

from illocute.model import Model
from illocute.network.config import BiGRUConfig, NetworkConfig
from illocute.network.dah import DAHCRF, Turn
from illocute.network.packing import Packing
from illocute.security.detector import Verdict
from illocute.security.labels import LABELS, Intent
from illocute.security.spans import Span
from illocute.text.pieces import Vocabulary
from illocute.topics.lda import TopicModel

SUBJECTS = ["invoice", "refund", "parcel", "server", "kernel", "holiday"]
WORDS = [*SUBJECTS, "ok", "no", "you", "it", "?", "!"]
TINY = NetworkConfig(encoder=BiGRUConfig(word_size=8, char_size=4, size=6), attention_size=5, state_size=7, lookahead=2)


class ScriptedDetector:
    """A line has the labels that it names. A number is a secret if the context holds a request for one."""

    def screen(self, texts):
        return [any(label in text for label in LABELS) for text in texts]

    def verify(self, queries):
        return list(map(self._verdict, queries))

    def _verdict(self, query):
        was_asked = any(Intent.SECRET_REQUEST in line for is_own, line in query.context if not is_own)
        secrets = [Span(*found.span(), "code") for found in re.finditer(r"\d{3}", query.text) if was_asked]
        scores = {label: 0.9 * (label in query.text) for label in LABELS}
        return Verdict(scores | ({Intent.SECRET_DISCLOSURE: 0.9} if secrets else {}), secrets)


def random_model(seed=0, acts="abcd", config=TINY):
    vocabulary = Vocabulary.learn([" ".join(WORDS)] * 2)
    weights = np.random.default_rng(seed).gamma(0.5, 20, (3, len(SUBJECTS))).astype(np.float32) + 0.1
    topics = TopicModel(SUBJECTS, weights, np.full(3, 1 / 3, np.float32))
    torch.manual_seed(seed)
    network = DAHCRF(config, len(vocabulary), len(acts), len(topics)).eval().requires_grad_(False)
    network.encoder.start_from(vocabulary.pieces(), torch.zeros(len(vocabulary), 8))
    for parameter in network.parameters():
        parameter.normal_(std=0.6)
    # Centre the scores, or one act would win every time.
    utterances = vocabulary.encode([" ".join(words) for words in permutations(WORDS, 2)])
    scores = network(utterances, [Turn.CHANGED] * len(utterances), Packing([len(utterances)])).acts.flatten(1)
    network.act_head.bias.sub_(scores.mean(0))
    model = Model("tiny", dict.fromkeys(acts), vocabulary, network, topics)
    vars(model)["detector"] = ScriptedDetector()
    return model
