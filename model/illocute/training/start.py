"""Build the untrained model that a recipe describes."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from gensim.models import KeyedVectors
from msgspec.structs import replace
from torch import Tensor

from illocute.errors import FewWordsError, TrainingError
from illocute.labels import DAMSL
from illocute.model import Model
from illocute.network.config import TransformerConfig
from illocute.network.dah import DAHCRF
from illocute.network.encoders import BiGRUEncoder, TransformerEncoder, import_transformers
from illocute.text.pieces import Vocabulary
from illocute.topics.coherence import choose_topics
from illocute.topics.fitting import Documents
from illocute.topics.lda import TopicModel
from illocute.training.data import Data
from illocute.training.recipe import Recipe
from illocute.training.topic_labels import document

COHERENCE_PLOT = "coherence.svg"
_EMBEDDING_SCALE = 0.4

_log = logging.getLogger(__name__)


def untrained_model(recipe: Recipe, data: Data, folder: Path) -> Model:
    """Take over the model that is the start, or fit a vocabulary and LDA and begin from pretrained weights."""
    acts, manual = data.acts, len(data.manual_topics) if recipe.topic_labels == "manual" else None
    torch.manual_seed(recipe.seed)
    if recipe.start:
        model = _with_other_acts(Model.load(recipe.start), recipe, acts, manual)
    else:
        model = _from_scratch(recipe, data, folder, manual)
    if recipe.mark_case:
        return dataclasses.replace(model, vocabulary=model.vocabulary.marking_lower_case_starts())
    return model


def _from_scratch(recipe: Recipe, data: Data, folder: Path, manual: int | None) -> Model:
    acts = data.acts
    topics = _topics(recipe, data, folder)
    pretrained = None
    if recipe.pretrained and not recipe.glove:
        vocabulary, pretrained = _load_pretrained(recipe.pretrained)
    else:
        vocabulary = Vocabulary.learn(row.text for row in data.rows())

    config = recipe.network
    if pretrained and isinstance(config.encoder, TransformerConfig):
        architecture = pretrained.config.to_diff_dict() | config.encoder.architecture
        config = replace(config, encoder=replace(config.encoder, architecture=architecture))
    torch.manual_seed(recipe.seed)
    network = DAHCRF(config, len(vocabulary), len(acts), manual or len(topics))
    if pretrained and isinstance(network.encoder, TransformerEncoder):
        network.encoder.transformer.load_state_dict(pretrained.state_dict())
    if isinstance(network.encoder, BiGRUEncoder):
        pieces = vocabulary.pieces()
        vectors = torch.randn_like(network.encoder.words.weight)
        if recipe.glove:
            _copy_glove(recipe.glove, pieces, vectors)
        elif pretrained:
            _copy_principal_components(pretrained.get_input_embeddings().weight.detach()[: len(pieces)], vectors)
        network.encoder.start_from(pieces, _EMBEDDING_SCALE * vectors)
    return Model(recipe.name, {act: DAMSL.get(act) for act in acts}, vocabulary, network, topics)


def _with_other_acts(source: Model, recipe: Recipe, acts: Sequence[str], manual_topics: int | None) -> Model:
    """The source with new outputs. An act that it already knows by name keeps what was learned about it."""
    network = DAHCRF(source.network.config, len(source.vocabulary), len(acts), manual_topics or len(source.topics))
    ours = torch.tensor([number for number, act in enumerate(acts) if act in source.acts], dtype=torch.int64)
    theirs = torch.tensor([source.acts.index(act) for act in acts if act in source.acts], dtype=torch.int64)
    weights = network.state_dict()
    for name, learned in source.network.state_dict().items():
        target = weights[name]
        if name == "act_crf.transitions":
            target[ours[:, None], ours] = learned[theirs[:, None], theirs]
        elif "act_head." in name or "act_crf." in name:
            target.unflatten(0, (-1, len(acts)))[:, ours] = learned.unflatten(0, (-1, len(source.acts)))[:, theirs]
        elif not ("topic_" in name and (manual_topics or target.shape != learned.shape)):
            target.copy_(learned)
    return Model(recipe.name, {act: DAMSL.get(act) for act in acts}, source.vocabulary, network, source.topics)


def _topics(recipe: Recipe, data: Data, folder: Path) -> TopicModel:
    chosen = (file for dataset, file in zip(recipe.train, data.files, strict=True) if dataset.topics)
    documents = [document(conversation) for file in chosen for conversation in file]
    try:
        if isinstance(recipe.topics, int):
            return Documents(documents).fit(recipe.topics, recipe.seed)
        choice = choose_topics(documents, recipe.seed)
    except FewWordsError as error:
        _log.warning("%s, so the model gets the bundled ones", error)
        return TopicModel.of_model()
    (folder / COHERENCE_PLOT).write_text(choice.plot(), encoding="utf-8")
    return choice.best


def _load_pretrained(name: str) -> tuple[Vocabulary, Any]:
    library = import_transformers()
    try:
        tokenizer = library.AutoTokenizer.from_pretrained(name).backend_tokenizer
        return Vocabulary.adapt(tokenizer), library.AutoModel.from_pretrained(name, use_safetensors=True).float()
    except OSError as error:
        raise TrainingError(f"cannot load the pretrained encoder {name}: {error}") from None


def _copy_glove(path: Path, pieces: Sequence[str], vectors: Tensor) -> None:
    try:
        glove = KeyedVectors.load_word2vec_format(str(path), no_header=True)
    except (OSError, ValueError) as error:
        raise TrainingError(f"cannot read the GloVe file {path}: {error}") from None
    known = [index for index, piece in enumerate(pieces) if piece in glove]
    if len(known) < 2:
        raise TrainingError(f"{path} has none of the training data's words")
    found = vectors[known]
    _copy_principal_components(torch.tensor(glove[[pieces[index] for index in known]]), found)
    vectors[known] = found


def _copy_principal_components(table: Tensor, vectors: Tensor) -> None:
    """Fill the leading columns of `vectors` with as much of `table` as fits, at unit scale."""
    centred = table - table.mean(0)
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, : vectors.shape[1]]
    reduced = centred @ directions
    vectors[:, : reduced.shape[1]] = reduced / reduced.std()
