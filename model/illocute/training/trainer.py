"""The training loop."""

import copy
import dataclasses
import hashlib
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import torch
from rich.progress import Progress

from illocute.errors import TrainingError
from illocute.training.checkpoint import Checkpoint
from illocute.training.data import Data
from illocute.training.examples import Batch, TrainingSet, Window, in_batches
from illocute.training.objective import Validation, joint_loss, validate
from illocute.training.recipe import Recipe
from illocute.training.start import COHERENCE_PLOT, untrained_model
from illocute.training.topic_labels import topic_labels

CHECKPOINT_SECONDS = 120.0
_CHECKPOINT = "checkpoint.safetensors"
_WARM_UP = 0.05  # of the run


def train(recipe: Recipe, data: Data, folder: Path, progress: Progress | None = None) -> Validation:
    """Train, and write the model to `folder`. A run that was interrupted resumes from its checkpoint there.

    Returns:
        The validation scores of the epoch that was kept.

    Raises:
        TrainingError: the folder holds something else, or the checkpoint belongs to another run.
    """
    introduction = _introduction(recipe)
    _claim(folder, recipe)
    progress = progress or Progress(disable=True)
    task = progress.add_task("Preparing")
    run = _Run(recipe, data, folder)
    progress.update(task, total=run.epochs)
    validation_batches = list(in_batches((Window.of(rows, run.model) for rows in data.held_out), 512))

    checkpoint, position = run.checkpoint, run.checkpoint.position
    saved_at = time.monotonic()
    while (epoch := len(position.history)) < run.epochs:
        if epoch and epoch - 1 - position.best_epoch >= recipe.patience:
            break
        batches = run.plan(epoch)
        while position.batch < len(batches):
            done = epoch + (position.batch + 0.5) / len(batches)
            loss = run.learn(
                batches[position.batch], done / run.epochs, len(batches) * run.epochs, seed=(epoch, position.batch)
            )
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
    run.model.save(folder, introduction + _training_report(recipe, run, best))
    checkpoint.path.unlink()
    progress.update(task, completed=run.epochs, description="Trained")
    return best


class _Run:
    """A model in training. All its randomness derives from the seed and the position, so resuming changes nothing."""

    def __init__(self, recipe: Recipe, data: Data, folder: Path) -> None:
        self._recipe = recipe
        self.model = untrained_model(recipe, data, folder)
        self._batch, self.epochs = recipe.schedule(sum(1 for _ in data.rows()))
        manual = data.manual_topics
        self._sets = [
            TrainingSet(dataset, file, topic_labels(recipe, file, self.model.topics, manual), self.model, recipe)
            for dataset, file in zip(recipe.train, data.files, strict=True)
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
        identity = msgspec.json.encode([recipe, data.files, data.held_out], enc_hook=lambda path: path.name)
        networks = torch.nn.ModuleList(dict.fromkeys([network, self.kept.network]))
        self.checkpoint = Checkpoint(
            folder / _CHECKPOINT, networks, self._optimizer, hashlib.sha256(identity).hexdigest()
        )

    def plan(self, epoch: int) -> list[Batch]:
        random = np.random.default_rng([self._recipe.seed, epoch])
        windows = [window for training_set in self._sets for window in training_set.draw(random)]
        return list(in_batches((windows[index] for index in random.permutation(len(windows))), self._batch))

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


def _claim(folder: Path, recipe: Recipe) -> None:
    """Make sure now that the model can be written, and that it will overwrite nothing but an earlier model."""
    if recipe.start and recipe.start.resolve() == folder.resolve():
        raise TrainingError(f"{folder} is the model to start from: give another folder for the new one")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise TrainingError(f"cannot write to {folder}: {error.strerror}") from None
    names = {path.name for path in folder.iterdir() if path.stem != Path(_CHECKPOINT).stem} - {COHERENCE_PLOT}
    if names and not ({"model.json", "topics.safetensors"} <= names or (folder / _CHECKPOINT).exists()):
        raise TrainingError(f"{folder} holds other files than a model's: give a new or empty folder")


def _introduction(recipe: Recipe) -> str:
    try:
        return recipe.card.read_text(encoding="utf-8-sig") if recipe.card else f"# {recipe.name}\n"
    except OSError as error:
        raise TrainingError(f"cannot read the card: {error}") from None


def _training_report(recipe: Recipe, run: _Run, best: Validation) -> str:
    model = run.model
    facts = {
        "Acts": ", ".join(model.acts),
        "Parameters": f"{sum(parameter.numel() for parameter in model.network.parameters()):,}",
        "Training files": ", ".join(dataset.path.name for dataset in recipe.train),
        "Started from": recipe.start.name if recipe.start else "scratch",
        "Seed": recipe.seed,
        "Epoch kept": f"{run.checkpoint.position.best_epoch + 1} of at most {run.epochs}",
        "Validation accuracy of the live labels": f"{best.accuracy:.1%}",
    }
    return "\n## Training run\n\n" + "".join(f"- {name}: {value}\n" for name, value in facts.items())
