"""Save a training run so that it can go on exactly where it stopped."""

from collections import defaultdict
from pathlib import Path

import msgspec
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from illocute.errors import TrainingError
from illocute.training.objective import Validation


class Position(msgspec.Struct):
    """How far a run has come."""

    run: str  # a digest of the recipe and the data
    batch: int = 0  # the next one of the current epoch
    history: list[Validation] = []  # one for each finished epoch

    @property
    def best_epoch(self) -> int:
        return min(range(len(self.history)), key=lambda epoch: self.history[epoch].loss)


class Checkpoint:
    """The networks, the optimizer and the best weights so far, in one safetensors file."""

    def __init__(self, path: Path, network: nn.Module, optimizer: Optimizer, run: str) -> None:
        self.path, self._network, self._optimizer = path, network, optimizer
        self.position = Position(run)
        self.best: dict[str, Tensor] = {}
        if path.exists():
            self._restore()

    def keep_as_best(self, network: nn.Module) -> None:
        self.best = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}

    def save(self) -> None:
        groups = {"network": self._network.state_dict(), "best": self.best, **self._optimizer.state_dict()["state"]}
        tensors = {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        save_file(tensors, partial, {"position": msgspec.json.encode(self.position).decode()})
        partial.replace(self.path)

    def _restore(self) -> None:
        groups: defaultdict[str, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(self.path, "pt") as file:
            position = msgspec.json.decode(file.metadata()["position"], type=Position)
            if position.run != self.position.run:
                raise TrainingError(f"{self.path} is from another recipe or other data: delete it to start again")
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key)
        self.position, self.best = position, groups.pop("best", {})
        self._network.load_state_dict(groups.pop("network"))
        moments = {int(index): state for index, state in groups.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
