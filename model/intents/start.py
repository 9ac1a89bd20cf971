"""Start the detector from a pretrained BERT."""

import torch

from illocute.network.encoders import import_transformers
from illocute.security.detector import Detector
from illocute.security.network import DetectorConfig, DetectorNetwork

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"

_LAYER_PARTS = {
    "mix": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "second_norm": "output.LayerNorm",
}


def untrained_detector(name: str = PRETRAINED) -> Detector:
    library = import_transformers()
    bert = library.AutoModel.from_pretrained(name, use_safetensors=True)
    tokenizer = library.AutoTokenizer.from_pretrained(name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    theirs, shape = bert.state_dict(), bert.config
    config = DetectorConfig(shape.vocab_size, shape.hidden_size, shape.num_attention_heads, shape.num_hidden_layers)
    ours = {
        "words": theirs["embeddings.word_embeddings.weight"],
        "positions": theirs["embeddings.position_embeddings.weight"],
        "sides": theirs["embeddings.token_type_embeddings.weight"],
    }
    for kind in ("weight", "bias"):
        ours[f"norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for layer in range(config.layers):
            source = f"encoder.layer.{layer}"
            projections = [theirs[f"{source}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            ours[f"layers.{layer}.project.{kind}"] = torch.cat(projections)
            ours |= {f"layers.{layer}.{a}.{kind}": theirs[f"{source}.{b}.{kind}"] for a, b in _LAYER_PARTS.items()}
    network = DetectorNetwork(config)
    network.load_state_dict(network.state_dict() | ours)
    for head in (network.glance_head, network.label_head):
        torch.nn.init.constant_(head.bias, -3.0)  # labels are rare
    return Detector(tokenizer, network)
