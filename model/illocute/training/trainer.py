"""The training loop."""

import copy
import dataclasses
import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch
from rich.progress import Progress

from illocute.errors import TrainingError
from illocute.model import Model
from illocute.training.checkpoint import Checkpoint
from illocute.training.corpus import Conversation, read_conversations
from illocute.training.examples import Batch, TrainingSet, Window, in_batches
from illocute.training.objective import Validation, joint_loss, validate
from illocute.training.recipe import Recipe
from illocute.training.start import untrained_model
from illocute.training.topic_labels import manual_topics, topic_labels

CHECKPOINT_SECONDS = 120.0
_WARM_UP = 0.05  # of the run


def train(recipe: Recipe, folder: Path, progress: Progress | None = None) -> Validation:
    """Train, and write the model to `folder`. A run that was interrupted resumes from its checkpoint there.

    Returns:
        The validation scores of the epoch that was kept.

    Raises:
        TrainingError: the data is unusable, or the checkpoint belongs to another run.
    """
    progress = progress or Progress(disable=True)
    task = progress.add_task("Reading the data and fitting LDA", total=recipe.epochs)
    files = [read_conversations(dataset.path) for dataset in recipe.train]
    held_out = [conversation for path in recipe.validation for conversation in read_conversations(path)]
    _check_validation(files, held_out)
    introduction = _introduction(recipe)
    run = _Run(recipe, files, folder / "checkpoint.safetensors")
    validation_batches = list(in_batches((Window.of(rows, run.model) for rows in held_out), 512))

    checkpoint, position = run.checkpoint, run.checkpoint.position
    saved_at = time.monotonic()
    while (epoch := len(position.history)) < recipe.epochs:
        if epoch and epoch - 1 - position.best_epoch >= recipe.patience:
            break
        batches = run.plan(epoch)
        while position.batch < len(batches):
            done = epoch + (position.batch + 0.5) / len(batches)
            steps = len(batches) * recipe.epochs
            loss = run.learn(batches[position.batch], done / recipe.epochs, steps, seed=(epoch, position.batch))
            position.batch += 1
            progress.update(task, completed=done, description=f"Epoch {epoch + 1}, loss {loss:.2f}")
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                checkpoint.save()
                saved_at = time.monotonic()
        result = validate(run.kept, validation_batches)
        position.history.append(result)
        position.batch = 0
        if position.best_epoch == epoch:
            checkpoint.keep_as_best(run.kept.network)
        checkpoint.save()
        progress.console.print(f"Epoch {epoch + 1}: validation accuracy {result.accuracy:.1%}, loss {result.loss:.3f}")

    best = position.history[position.best_epoch]
    run.model.network.load_state_dict(checkpoint.best)
    run.model.network.sharpen(best.sharpness)
    run.model.save(folder, introduction + _training_report(recipe, run.model, position.best_epoch, best))
    checkpoint.path.unlink()
    progress.update(task, completed=recipe.epochs, description="Trained")
    return best


class _Run:
    """A model in training. All its randomness derives from the seed and the position, so resuming changes nothing."""

    def __init__(self, recipe: Recipe, files: Sequence[Sequence[Conversation]], checkpoint: Path) -> None:
        self._recipe = recipe
        self.model = untrained_model(recipe, files)
        manual = manual_topics(files)
        self._sets = [
            TrainingSet(dataset, file, topic_labels(recipe, file, self.model.topics, manual), self.model, recipe)
            for dataset, file in zip(recipe.train, files, strict=True)
        ]
        network = self.model.network.to("cuda" if torch.cuda.is_available() else "cpu")
        self.kept = dataclasses.replace(self.model, network=copy.deepcopy(network)) if recipe.averaging else self.model

        groups: dict[bool, list[torch.nn.Parameter]] = {False: [], True: []}
        for name, parameter in network.named_parameters():
            groups[name.startswith("encoder.transformer.")].append(parameter)
        self._peak_rates = [recipe.learning_rate, recipe.pretrained_learning_rate]
        self._optimizer = torch.optim.AdamW(
            [{"params": group} for group in groups.values()], weight_decay=recipe.weight_decay, fused=True
        )
        identity = msgspec.json.encode([recipe, files], enc_hook=lambda path: path.name)
        networks = torch.nn.ModuleList(dict.fromkeys([network, self.kept.network]))
        self.checkpoint = Checkpoint(checkpoint, networks, self._optimizer, hashlib.sha256(identity).hexdigest())

    def plan(self, epoch: int) -> list[Batch]:
        random = np.random.default_rng([self._recipe.seed, epoch])
        windows = [window for training_set in self._sets for window in training_set.draw(random)]
        return list(in_batches((windows[index] for index in random.permutation(len(windows))), self._recipe.batch))

    def learn(self, batch: Batch, elapsed: float, steps: int, seed: tuple[int, int]) -> float:
        """Take one step, `elapsed` of the way through a rate that warms up and then falls linearly to zero."""
        torch.manual_seed(int(np.random.SeedSequence([self._recipe.seed, *seed]).generate_state(1)[0]))
        for group, peak in zip(self._optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * min(elapsed / _WARM_UP, (1 - elapsed) / (1 - _WARM_UP))
        self.model.network.train()
        self._optimizer.zero_grad()
        loss = joint_loss(self.model, batch, self._recipe.topic_weight)
        if not loss.isfinite():
            raise TrainingError("the loss is no longer finite: lower `learning_rate`")
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.model.network.parameters(), 2.0)
        self._optimizer.step()
        if self._recipe.averaging:
            # A plain mean at first, and then an exponential one.
            share = 1 / max(1.0, steps * min(elapsed, self._recipe.averaging))
            for average, latest in zip(self.kept.network.parameters(), self.model.network.parameters(), strict=True):
                average.detach().lerp_(latest.detach(), share)
        return loss.item()


def _check_validation(files: Sequence[Sequence[Conversation]], held_out: Sequence[Conversation]) -> None:
    known = {act for file in files for rows in file for row in rows for act in row.acts}
    wanted = {act for rows in held_out for row in rows for act in row.acts}
    if not wanted:
        raise TrainingError("the validation data has no labelled row")
    if unknown := wanted - known:
        raise TrainingError(f"the validation data has acts that the training data lacks: {', '.join(sorted(unknown))}")


def _introduction(recipe: Recipe) -> str:
    try:
        return recipe.card.read_text(encoding="utf-8-sig") if recipe.card else f"# {recipe.name}\n"
    except OSError as error:
        raise TrainingError(f"cannot read the card: {error}") from None


def _training_report(recipe: Recipe, model: Model, epoch: int, best: Validation) -> str:
    facts = {
        "Acts": ", ".join(model.acts),
        "Parameters": f"{sum(parameter.numel() for parameter in model.network.parameters()):,}",
        "Training files": ", ".join(dataset.path.name for dataset in recipe.train),
        "Seed": recipe.seed,
        "Epoch kept": f"{epoch + 1} of at most {recipe.epochs}",
        "Validation accuracy of the live labels": f"{best.accuracy:.1%}",
    }
    return "\n## Training run\n\n" + "".join(f"- {name}: {value}\n" for name, value in facts.items())
