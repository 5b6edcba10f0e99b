"""All that a stopped run needs to go on: weights, Adam's moments, the loss scale, and its place in the data."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from gecforge.modeling.training.stepping import Stepper
from gecforge.schemas.exceptions import GecforgeError

# With fewer validation rows, one error more or less moves a score by several points.
_FEWEST_TELLING_ROWS = 30


@dataclass
class State:
    """How far a run has come. `best` is the validation score of the model that is saved."""

    measure: str = ""  # what the scores are
    training_rows: int = 0  # in one epoch
    validation_rows: int = 0
    epoch: int = 0
    step: int = 0  # within the epoch
    rows: int = 0
    seconds: float = 0.0
    best: float | None = None
    best_epoch: int | None = None
    losses: list[tuple[int, float]] = field(default_factory=list)  # by rows seen
    scores: list[tuple[int, float]] = field(default_factory=list)
    recent_losses: list[float] = field(default_factory=list)  # since the last point of `losses`
    overflows: int = 0  # steps in a row that were not finite

    @property
    def has_telling_score(self) -> bool:
        """Whether there are enough validation rows for `best` to say how good the model is."""
        return self.validation_rows >= _FEWEST_TELLING_ROWS


def checkpoint_bytes(network: torch.nn.Module) -> int:
    """Give the size of a checkpoint, in which each weight that is trained has two moments."""
    weights = sum(tensor.nbytes for tensor in network.state_dict().values())
    return weights + 2 * sum(weight.nbytes for weight in network.parameters() if weight.requires_grad)


def save_checkpoint(path: Path, stepper: Stepper, state: State) -> None:
    """A kill or a full disk leaves the earlier checkpoint whole."""
    tensors = {f"weights/{name}": tensor for name, tensor in stepper.network.state_dict().items()}
    for number, moments in stepper.optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{number}/{name}": tensor for name, tensor in moments.items()}
    notes = {"state": json.dumps(asdict(state)), "scaler": json.dumps(stepper.scaler.state_dict())}
    draft = path.with_suffix(".draft")
    try:
        save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, draft, notes)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def restore_checkpoint(path: Path, stepper: Stepper) -> State:
    """Put the stepper and its network back as they were."""
    weights: dict[str, torch.Tensor] = {}
    moments: dict[int, dict[str, torch.Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            notes = file.metadata()
            for key in file.keys():  # noqa: SIM118 - not a dict
                kind, *names = key.split("/")
                if kind == "weights":
                    weights[names[0]] = file.get_tensor(key)
                else:
                    # Without a copy, Adam would keep the file mapped, and its room taken, after it is replaced.
                    moments.setdefault(int(names[0]), {})[names[1]] = file.get_tensor(key).clone()
    except SafetensorError as error:
        raise GecforgeError(f"{path}: damaged ({error}); delete it to start again") from None
    stepper.network.load_state_dict(weights)
    stepper.optimiser.load_state_dict(stepper.optimiser.state_dict() | {"state": moments})
    stepper.scaler.load_state_dict(json.loads(notes["scaler"]))
    return State(**json.loads(notes["state"]))
