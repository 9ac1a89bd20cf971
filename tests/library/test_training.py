import json
import random
import shutil

import pytest
import torch
import transformers
from msgspec.structs import replace

from illocute import Tagger
from illocute.errors import IllocuteError, ModelError, NewerFormatError, TrainingError
from illocute.model import Model
from illocute.network.packing import Packing
from illocute.text.pieces import Vocabulary
from illocute.training import trainer
from illocute.training.corpus import Row, write_conversations
from illocute.training.data import Data
from illocute.training.recipe import read_recipe
from illocute.training.start import untrained_model
from illocute.training.teaching import teach
from illocute.training.topic_labels import NO_TOPIC, topic_labels
from tests.support.deployment import ROOT, illocute
from tests.support.models import SUBJECTS

RECIPE = """
name = "toy"
train = [{ path = "train.jsonl" }]
validation = ["validation.jsonl"]
pretrained = ""
topics = 3
epochs = 4
batch = 24
learning_rate = 0.02
network = { encoder = { kind = "bigru", word_size = 8, char_size = 4, size = 8 }, state_size = 12, attention_size = 4 }
"""


def conversations(count, seed):
    """Only the utterance before tells what "ok" does."""
    chance = random.Random(seed)
    for number in range(count):
        rows = []
        for _ in range(3):
            subject = chance.choice(SUBJECTS)
            text, act, reply = chance.choice(
                [(f"please send the {subject}", "request", "accept"), (f"the {subject} came", "statement", "noted")]
            )
            rows += [Row(number, text, act, "ana"), Row(number, "ok", reply, "bo")]
        yield [replace(row, topic=subject) for row in rows]


def write_recipe(folder, text=RECIPE):
    write_conversations(folder / "train.jsonl", conversations(80, seed=1))
    write_conversations(folder / "validation.jsonl", conversations(10, seed=2))
    (folder / "recipe.toml").write_text(text)
    return read_recipe(folder / "recipe.toml")


def train(recipe, folder):
    return trainer.train(recipe, Data.read(recipe), folder)


def acts(folder, *texts):
    tagger = Tagger.load(folder)
    return [tagger.tag(text, speaker="ab"[turn % 2])[0].act for turn, text in enumerate(texts)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    write_recipe(folder)
    done = illocute("train", folder / "recipe.toml", "--output", folder / "model")
    assert done.returncode == 0, done.stderr
    return folder / "model"


def test_the_command_trains_a_model_that_uses_context(trained):
    assert acts(trained, "please send the parcel", "ok", "the refund came", "ok") == [
        "request",
        "accept",
        "statement",
        "noted",
    ]
    assert {path.suffix for path in trained.iterdir()} == {".json", ".safetensors", ".md"}
    assert Model.load(trained).damsl["accept"] == "backward: accept"
    assert Model.load(trained).damsl["noted"] is None


def test_the_topic_task_is_learned_too(trained):
    assert Model.load(trained).network.topic_crf.transitions.abs().min() > 0


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    recipe = replace(write_recipe(tmp_path), epochs=2, averaging=0.3)
    train(recipe, tmp_path / "straight")
    steps, real = [], trainer.joint_loss

    def interrupted(*arguments):
        steps.append(1)
        if len(steps) == 27:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(trainer, "joint_loss", interrupted)
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "resumed")
    with pytest.raises(TrainingError, match="another recipe"):
        train(replace(recipe, seed=9), tmp_path / "resumed")
    train(recipe, tmp_path / "resumed")
    assert len(steps) == 2 * 20 + 1
    assert Model.load(tmp_path / "resumed").id == Model.load(tmp_path / "straight").id


def test_training_stops_early_and_keeps_the_best_epoch(tmp_path, monkeypatch):
    losses = [3.0, 1.0, 2.0, 1.5, 0.1]
    monkeypatch.setattr(trainer, "validate", lambda *_: trainer.Validation(0.5, losses.pop(0), 1.0))
    best = train(replace(write_recipe(tmp_path), epochs=9, patience=2, batch=500), tmp_path / "model")
    assert (best.loss, losses) == (1.0, [0.1])
    assert "Epoch kept: 2 " in (tmp_path / "model/README.md").read_text()


def test_a_student_learns_from_a_teachers_probabilities_alone(trained, tmp_path):
    recipe = write_recipe(tmp_path)
    unlabelled = [[replace(row, act=None) for row in rows] for rows in conversations(80, seed=3)]
    write_conversations(tmp_path / "train.jsonl", teach(Model.load(trained), unlabelled))
    assert train(recipe, tmp_path / "student").accuracy == 1


def test_a_teacher_stays_within_the_acts_that_a_label_allows(trained):
    [[row]] = teach(Model.load(trained), [[Row("c", "please send the parcel", ["noted", "statement"])]])
    assert set(row.act) <= {"noted", "statement"}
    assert sum(row.act.values()) == pytest.approx(1, abs=0.01)


@pytest.fixture
def pretrained(tmp_path):
    vocabulary = Vocabulary.learn([row.text for rows in conversations(20, seed=1) for row in rows])
    config = transformers.BertConfig(
        vocab_size=len(vocabulary), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    transformers.set_seed(1)
    transformers.BertModel(config).save_pretrained(tmp_path / "bert")
    transformers.PreTrainedTokenizerFast(tokenizer_object=vocabulary._tokenizer).save_pretrained(tmp_path / "bert")
    return tmp_path / "bert"


def test_a_pretrained_encoder_is_tuned_and_saved_whole(tmp_path, pretrained):
    text = RECIPE.replace('""', f'"{pretrained}"').replace(
        '"bigru", word_size = 8, char_size = 4, size = 8', '"transformer"'
    )
    train(write_recipe(tmp_path, text), tmp_path / "model")
    shutil.rmtree(pretrained)
    assert acts(tmp_path / "model", "the parcel came", "ok") == ["statement", "noted"]


def test_glove_vectors_start_the_word_embeddings(tmp_path):
    (tmp_path / "glove.txt").write_text("invoice 1 2 3\nrefund 1 2 3\nkernel -3 0 1\nunused 5 5 5\n")
    recipe = write_recipe(tmp_path, 'glove = "glove.txt"' + RECIPE)
    model = untrained_model(recipe, Data.read(recipe), tmp_path)
    vectors = dict(zip(model.vocabulary.pieces(), model.network.encoder.words.weight[:, :3].tolist(), strict=True))
    assert vectors["invoice"] == vectors["refund"] != vectors["kernel"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("recipe.toml", RECIPE + "epocs = 3", "unknown field `epocs`"),
        ("recipe.toml", RECIPE.replace("epochs = 4", "epochs = 0"), r"\$.epochs"),
        ("recipe.toml", RECIPE.replace("train.jsonl", "absent.jsonl"), "cannot read .*absent.jsonl"),
        ("train.jsonl", '\n{"conversation_id": 1, "text": "ok"}', "train.jsonl, line 2: .*`act`"),
        ("recipe.toml", 'start = "bundled"' + RECIPE, "leave out `network`"),
        ("train.jsonl", '{"conversation_id": 1, "text": "ok", "act": "a"}', "2 to 256 different acts, and has 1"),
        ("train.jsonl", "", "has no rows"),
        ("validation.jsonl", '{"conversation_id": 1, "text": "ok", "act": "acept"}', "lacks: acept"),
    ],
)
def test_a_mistake_is_reported_with_its_place(tmp_path, file, content, cause):
    write_recipe(tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(IllocuteError, match=cause):
        train(read_recipe(tmp_path / "recipe.toml"), tmp_path / "model")


@pytest.mark.parametrize("name", ["model.json", "tokenizer.json", "weights.safetensors", "topics.safetensors"])
def test_a_damaged_model_folder_is_a_clear_error(trained, tmp_path, name):
    folder = shutil.copytree(trained, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(ModelError, match="not a usable model folder"):
        Model.load(folder)


def test_a_model_from_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NewerFormatError, match="upgrade"):
        Model.load(tmp_path)


PAPER = ROOT / "model/recipes/paper"


@pytest.mark.parametrize("system", sorted(PAPER.glob("systems/*.toml")), ids=lambda path: path.stem)
def test_each_of_the_papers_systems_learns_the_context_and_serves(tmp_path, system):
    write_recipe(tmp_path)
    recipe = read_recipe(tmp_path / "recipe.toml", system, {"epochs": 3})
    train(recipe, tmp_path / "model")
    assert acts(tmp_path / "model", "the parcel came", "ok", "please send the parcel", "ok")[1::2] == [
        "noted",
        "accept",
    ]
    network = Model.load(tmp_path / "model").network
    assert network.act_crf.transitions.any() == recipe.network.crf
    assert network.topic_crf.transitions.any() == (recipe.network.crf and recipe.topic_weight > 0)
    assert len(network.topic_crf.start) == (len(SUBJECTS) if recipe.topic_labels == "manual" else 3)


def test_a_later_recipe_changes_only_the_keys_that_it_has_and_paths_follow_their_file():
    recipe = read_recipe(PAPER / "corpora/swda.toml", PAPER / "sizes/small.toml", PAPER / "systems/sah.toml")
    assert (recipe.network.state_size, recipe.network.crf, recipe.topics) == (64, False, 60)
    assert recipe.validation[0].resolve() == (ROOT / "build/corpora/acts/swda/validation.jsonl.gz").resolve()


def test_topic_labels_are_the_utterances_the_conversations_or_peoples(tmp_path, model):
    recipe, rows = (
        write_recipe(tmp_path),
        [Row(1, "invoice " * 9, "a", topic="tax"), Row(1, "kernel", "a"), Row(1, "ok", "a")],
    )
    invoice, kernel = model.topics.infer(["invoice", "kernel"]).argmax(axis=1)
    wanted = {
        "utterance": [invoice, kernel, NO_TOPIC],
        "conversation": [invoice] * 3,
        "manual": [1, NO_TOPIC, NO_TOPIC],
    }
    for kind, labels in wanted.items():
        [found] = topic_labels(replace(recipe, topic_labels=kind), [rows], model.topics, ["cars", "tax"])
        assert found.tolist() == labels


def test_a_new_label_set_keeps_the_encoder_and_the_acts_that_have_the_same_name(trained, tmp_path):
    rows = [[Row(number, "ok", act) for act in ("zzz", "request", "accept")] for number in range(2)]
    write_conversations(tmp_path / "new.jsonl", rows)
    recipe = read_recipe({"train": [{"path": tmp_path / "new.jsonl"}], "start": trained})
    old, new = Model.load(trained), untrained_model(recipe, Data.read(recipe), tmp_path)
    assert (old.acts, new.acts) == (["accept", "noted", "request", "statement"], ["accept", "request", "zzz"])
    before, after = (one.network.eval()([[1, 9, 2]], [0], Packing([1])).acts for one in (old, new))
    torch.testing.assert_close(after[..., :2], before[..., [0, 2]])
    assert torch.equal(new.network.act_crf.transitions[:2, :2], old.network.act_crf.transitions[::2, ::2])


def test_the_command_tunes_the_bundled_model_on_a_small_table(tmp_path):
    rows = (f"{row.conversation_id};{row.text};{row.act.upper()}" for rows in conversations(12, seed=1) for row in rows)
    (tmp_path / "labels.csv").write_text("\n".join(["Chat ID;Message;Gold", *rows]))
    done = illocute(
        "train", tmp_path / "labels.csv", "-o", tmp_path / "mine", "--column", "act=Gold", "--set", "seed=2"
    )
    assert done.returncode == 0, done.stderr
    assert b"Warning: no row has a `speaker`" in done.stderr
    assert acts(tmp_path / "mine", "please send the money", "ok") == ["REQUEST", "ACCEPT"]


def test_averaged_weights_are_the_mean_of_the_steps(tmp_path):
    recipe = replace(write_recipe(tmp_path), averaging=1.0)
    run, seen = trainer._Run(recipe, Data.read(recipe), tmp_path), []
    for step, batch in enumerate(run.plan(0)[:4], 1):
        run.learn(batch, step / 10, steps=10, seed=(0, step))
        seen.append(run.model.network.act_head.weight.detach().clone())
    torch.testing.assert_close(run.kept.network.act_head.weight, torch.stack(seen).mean(0))


def test_no_copy_of_a_conversation_that_is_set_aside_is_trained_on(tmp_path):
    write_conversations(tmp_path / "a.jsonl", conversations(40, seed=1))
    data = Data.read(read_recipe({"train": [{"path": tmp_path / "a.jsonl"}] * 2}))
    assert 0.1 < len(data.held_out) / 80 < 0.2
    assert sum(map(len, data.files)) + len(data.held_out) == 80
    assert not any("validation conversations" in doubt for doubt in data.doubts())


def test_a_lone_conversation_is_enough_to_train_on(tmp_path):
    write_recipe(tmp_path)
    write_conversations(
        tmp_path / "train.jsonl", [[replace(row, conversation_id=1) for row in rows] for rows in conversations(9, 1)]
    )
    recipe = read_recipe(tmp_path / "recipe.toml", {"validation": [], "epochs": 1})
    data = Data.read(recipe)
    assert (len(data.files[0][0]), len(data.held_out[0])) == (46, 8)
    train(recipe, tmp_path / "model")
    assert Model.load(tmp_path / "model").topics.digest() == Model.load().topics.digest()


def test_doubts_name_rare_acts_and_validation_that_is_trained_on(tmp_path):
    recipe = write_recipe(tmp_path)
    write_conversations(tmp_path / "train.jsonl", [*conversations(10, seed=2), [Row("x", "ok", "acept")]])
    rare, repeated = Data.read(recipe).doubts()
    assert rare.endswith("typo: acept")
    assert repeated.startswith("10 of 10 validation conversations")


def test_training_overwrites_nothing_but_an_earlier_model(trained, tmp_path):
    recipe = write_recipe(tmp_path)
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(TrainingError, match="holds other files"):
        train(recipe, tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
    with pytest.raises(TrainingError, match="is the model to start from"):
        train(read_recipe({"train": [{"path": tmp_path / "train.jsonl"}], "start": trained}), trained)
