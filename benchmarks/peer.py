"""The usual tagger: a DistilBERT classifier of single utterances, as DialogTag has, with every advantage.

Its text is tokenised, sorted by length and padded before the clock starts. Its untrained head costs what a trained one
would.
"""

import copy
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import torch
import transformers

from benchmarks.timing import Cost, heading, show, timed

NAME, ACTS = "distilbert/distilbert-base-uncased", 16
BATCH_SIZES, TRIAL = (4, 8, 16), 128


class Peer(NamedTuple):
    batched: Cost
    single: Cost


def measure(utterances: Sequence[str]) -> Peer:
    """The best of every data type and batch size."""
    heading("The peer")
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    plain = transformers.AutoModelForSequenceClassification.from_pretrained(NAME, num_labels=ACTS).eval()
    with warnings.catch_warnings(action="ignore"):
        quantised = torch.ao.quantization.quantize_dynamic(plain, {torch.nn.Linear})  # type: ignore[no-untyped-call]
    networks = {"float32": plain, "int8": quantised}
    if torch.ops.mkldnn._is_mkldnn_bf16_supported():
        networks["bfloat16"] = copy.deepcopy(plain).bfloat16()

    @torch.inference_mode()
    def cost(network: torch.nn.Module, texts: Sequence[str], size: int) -> Cost:
        rows = sorted(tokenizer(list(texts), truncation=True)["input_ids"], key=len)
        batches = [
            tokenizer.pad({"input_ids": rows[start : start + size]}, return_tensors="pt")
            for start in range(0, len(rows), size)
        ]
        network(**batches[0])
        return timed(lambda: sum(len(network(**batch).logits.argmax(1)) for batch in batches))

    batched, single = [], []
    for kind, network in networks.items():
        for size in BATCH_SIZES:
            batched.append(show(f"{kind}, sorted batches of {size}", cost(network, utterances, size)))
        single.append(show(f"{kind}, one at a time", cost(network, utterances[:: len(utterances) // TRIAL], 1)))
    return Peer(*(min(costs, key=lambda one: one.cpu) for costs in (batched, single)))
