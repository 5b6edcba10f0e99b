"""Keep a run's curves, and say when it goes wrong."""

import math
import time
from statistics import fmean
from typing import NamedTuple

import torch

from gecforge.modeling.devices import is_accelerator
from gecforge.modeling.phases import log
from gecforge.modeling.training.checkpoints import State
from gecforge.modeling.training.stepping import Stepper
from gecforge.schemas.exceptions import GecforgeError

READ_SECONDS = 3.0  # Reading a loss empties an accelerator's queue, so they are read together, this often.
_CURVE_POINTS = 200
# Loss scaling finds its scale by overflowing, and skips those steps. It halves the scale each time, from 2 ** 16.
_MOST_SCALED_OVERFLOWS = 30
# An epoch has collapsed if it keeps less than this share of the best score, and loses at least so many points.
_COLLAPSED_SHARE = 0.7
_COLLAPSED_POINTS = 10
_LOWER_THE_RATE = "lower training.rate in the config, and training.encoder_rate if it has one"


class Diverged(GecforgeError):
    """The loss or a gradient is no longer a finite number."""


class _Step(NamedTuple):
    rows: int  # seen so far
    share: float  # of the run that was done before it
    loss: torch.Tensor


class LossCurve:
    """Takes each step's loss as a tensor, and now and then moves them into `state.losses`."""

    def __init__(self, state: State, stepper: Stepper) -> None:
        self._state = state
        self._most_overflows = _MOST_SCALED_OVERFLOWS if stepper.scaler.is_enabled() else 0
        self._interval = READ_SECONDS if is_accelerator(stepper.device) else 0.0
        self._read_at = -math.inf
        self._unread: list[_Step] = []

    @property
    def latest(self) -> float:
        return self._state.losses[-1][1] if self._state.losses else math.nan

    def add(self, loss: torch.Tensor, share: float) -> None:
        self._unread.append(_Step(self._state.rows, share, loss))
        if time.monotonic() - self._read_at >= self._interval:
            self.read()

    def read(self) -> None:
        """Wait for the device. Raises Diverged if the weights are spoilt, so call it before they are saved."""
        losses = torch.stack([step.loss for step in self._unread]).tolist() if self._unread else []
        for step, loss in zip(self._unread, losses, strict=True):
            self._record(step, loss)
        self._unread = []
        self._read_at = time.monotonic()

    def _record(self, step: _Step, loss: float) -> None:
        state = self._state
        if not math.isfinite(loss):
            state.overflows += 1
            if state.overflows > self._most_overflows:
                raise Diverged(f"the loss stopped being finite after {step.rows:,} rows; {_LOWER_THE_RATE}")
            return
        state.overflows = 0
        state.recent_losses.append(loss)
        if step.share * _CURVE_POINTS >= len(state.losses):
            state.losses.append((step.rows, fmean(state.recent_losses)))
            state.recent_losses = []


def warn_if_collapsed(state: State, score: float) -> None:
    """Judge the epoch that has just ended, before `state.best` takes its score."""
    if state.best is None or not state.has_telling_score:
        return
    if score < _COLLAPSED_SHARE * state.best and state.best - score >= _COLLAPSED_POINTS:
        log.warning(
            f"The validation score collapsed from {state.best:.1f} to {score:.1f} in epoch {state.epoch}. "
            f"The best epoch is kept. If this goes on, {_LOWER_THE_RATE}."
        )


def warn_if_useless(state: State) -> None:
    """Judge a run that has ended."""
    if state.best == 0 and state.has_telling_score:
        log.warning(
            f"The model gets nothing right on the validation rows. Train on more rows, or longer, or {_LOWER_THE_RATE}."
        )
