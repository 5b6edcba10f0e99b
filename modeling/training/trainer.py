"""The training loop: any device, several processes, a time budget, and exact resumption."""

import math
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from gecforge.modeling.hardware import find_hardware
from gecforge.modeling.networks.protocol import Divisible
from gecforge.modeling.phases import note, phase, say
from gecforge.modeling.training.checkpoints import State, restore_checkpoint, save_checkpoint
from gecforge.modeling.training.disk import writing
from gecforge.modeling.training.monitoring import Diverged, LossCurve, warn_if_collapsed, warn_if_useless
from gecforge.modeling.training.stepping import Stepper
from gecforge.modeling.training.task import Task
from gecforge.pipelines.text.prefetching import prefetched
from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.schemas.model import Card, Training

CHECKPOINT_SECONDS = 120.0
# Enough steps to keep a device busy while the next window of rows is read and encoded, which takes about half a second.
_STEPS_AHEAD = 64
# Under a time budget epochs may be many and short. Validation then waits until it adds only this share to the time.
_VALIDATION_SHARE = 0.03

# Told the share of training that is done, and the latest loss.
Progress = Callable[[float, float], None]


def join_processes() -> Accelerator:
    """Find this process's device, and its place among those that torchrun started. `Stepper` sets the precision."""
    return Accelerator(cpu=find_hardware().device_type == "cpu", mixed_precision="no")


def _most_epochs(settings: Training, card: Card) -> float:
    """Stored errors are soon learnt by heart, so they may get fewer epochs than fresh ones."""
    if settings.rows:
        return math.inf
    if settings.stored_epochs and not card.redrawn:
        return min(settings.epochs, settings.stored_epochs)
    return settings.epochs


class _Schedule:
    """The rate rises, and then runs down to nothing at whichever ends first: the rows or the time."""

    def __init__(self, settings: Training, task: Task, processes: int) -> None:
        self._settings = settings
        self._epochs = _most_epochs(settings, task.model.card)
        self._all_rows = settings.rows or task.rows * self._epochs
        # Processes must agree on the time. Through gloo they do so between hosts, without waiting for their devices.
        needs_one_clock = processes > 1 and settings.minutes
        self._hosts = torch.distributed.new_group(backend="gloo") if needs_one_clock else None

    def share_done(self, state: State) -> float:
        share_of_rows = state.rows / self._all_rows
        if self._settings.minutes is None:
            return share_of_rows
        seconds = state.seconds
        if self._hosts is not None:
            latest = torch.tensor(seconds, dtype=torch.float64)
            torch.distributed.all_reduce(latest, torch.distributed.ReduceOp.MAX, self._hosts)
            seconds = latest.item()
        return max(share_of_rows, seconds / 60 / self._settings.minutes)

    def is_over(self, state: State) -> bool:
        """Say, between epochs, whether the run has ended. Every process must ask."""
        return state.epoch >= self._epochs or self.share_done(state) >= 1

    def share_of_peak_rate(self, share_done: float, rows: int) -> float:
        """Give the share for a step of so many rows."""
        warm_up = self._settings.warm_up
        rising = (share_done + rows / self._all_rows) / max(warm_up, 1e-9)
        falling = (1 - share_done) / max(1 - warm_up, 1e-9)
        return min(rising, falling, 1)


class Trainer:
    """Trains a task, with its checkpoint and its best epoch in `folder`. A checkpoint that is there is continued."""

    def __init__(self, task: Task, settings: Training, processes: Accelerator, folder: Path) -> None:
        self._task = task
        self._settings = settings
        self._processes = processes
        self._folder = folder
        self._checkpoint = folder / "checkpoint.safetensors"
        self._stepper = Stepper(task.model.network.to(processes.device), settings, processes.num_processes)
        if self._checkpoint.exists():
            with phase("Loading the checkpoint"):
                self.state = restore_checkpoint(self._checkpoint, self._stepper)
            say(f"Going on after {self.state.rows:,} rows.")
        else:
            self.state = State(task.measure, training_rows=task.rows, validation_rows=task.validation_rows)
        self._schedule = _Schedule(settings, task, processes.num_processes)
        self._curve = LossCurve(self.state, self._stepper)
        self._saved_at = self.state.seconds
        self._validation_due_at = 0.0  # in seconds of training

    @property
    def best_folder(self) -> Path:
        """Named by its epoch, so that a kill never leaves one epoch's weights under another's score."""
        return self._folder / f"epoch-{self.state.best_epoch}"

    def fit(self, progress: Progress | None) -> State:
        state = self.state
        is_over = not state.step and self._schedule.is_over(state)
        while not is_over:
            try:
                with phase("Training"):
                    self._train_epoch(progress if self._processes.is_main_process else None)
            except Diverged as error:
                kept = f". The best epoch before that is in {self.best_folder}" if state.best_epoch else ""
                raise Diverged(f"{error}{kept}") from None
            if not state.rows:
                raise GecforgeError("nothing to train on: every row is too long, or there are fewer than processes")
            state.epoch += 1
            state.step = 0
            is_over = self._schedule.is_over(state)
            if self._processes.is_main_process and (is_over or self._is_validation_due()):
                self._keep_if_best()
            self._processes.wait_for_everyone()
        if self._processes.is_main_process:
            warn_if_useless(state)
        return state

    def _is_validation_due(self) -> bool:
        """Decide it for an epoch that is not the last."""
        if self._settings.rows:  # The model that is kept must have seen them all.
            return False
        return self._settings.minutes is None or self.state.seconds >= self._validation_due_at

    def _steps(self, epoch: int, first_step: int) -> Iterator[tuple[int, Any, Divisible | None]]:
        """Give the rows of each step in all processes together, this process's batch, and how to cut that."""
        batches = self._task.batches(np.random.default_rng([self._settings.seed, epoch]))
        one_for_each_process = zip(*[batches] * self._processes.num_processes, strict=False)
        for step in islice(one_for_each_process, first_step, None):
            ours = step[self._processes.process_index]
            yield sum(planned.rows for planned in step), ours.make(), ours.divisible

    def _train_epoch(self, progress: Progress | None) -> None:
        state = self.state
        self._task.model.network.train()
        # `state.seconds` counts only training: neither checkpoints, nor the search for a stopped run's next batch.
        started = None if state.step else time.monotonic() - state.seconds
        with closing(prefetched(self._steps(state.epoch, state.step), _STEPS_AHEAD)) as steps:
            for rows, batch, divisible in steps:
                if started is None:
                    started = time.monotonic() - state.seconds
                share = self._schedule.share_done(state)
                if share >= 1:
                    break
                # Dropout follows from the step alone, so a resumed run repeats it.
                where = (self._settings.seed, state.epoch, state.step, self._processes.process_index)
                self._stepper.seed(hash(where) % 2**63)
                loss = self._stepper.step(batch, self._schedule.share_of_peak_rate(share, rows), divisible)
                state.step += 1
                state.rows += rows
                self._curve.add(loss, share)
                state.seconds = time.monotonic() - started
                if self._processes.is_main_process and state.seconds - self._saved_at >= CHECKPOINT_SECONDS:
                    with phase("saving a checkpoint"):
                        self._save_checkpoint()
                    started = None
                note(f"{share:.1%}, epoch {state.epoch + 1}, loss {self._curve.latest:.4f}")
                if progress:
                    progress(share, self._curve.latest)
        self._curve.read()
        if started is not None:
            state.seconds = time.monotonic() - started

    def _save_checkpoint(self) -> None:
        self._curve.read()
        with writing(self._folder):
            save_checkpoint(self._checkpoint, self._stepper, self.state)
        self._saved_at = self.state.seconds

    def _save_best(self, score: float) -> None:
        """Save this epoch's model. The earlier one is deleted only once the checkpoint no longer names it."""
        earlier = self.best_folder
        self.state.best = score
        self.state.best_epoch = self.state.epoch
        try:
            with writing(self._folder):
                self._task.model.save(self.best_folder)
            self._save_checkpoint()
        except Interrupted:
            shutil.rmtree(self.best_folder, ignore_errors=True)
            raise
        shutil.rmtree(earlier, ignore_errors=True)

    def _keep_if_best(self) -> None:
        state = self.state
        started = time.monotonic()
        with phase("Validating"):
            score = self._task.validate()
        state.scores.append((state.rows, score))
        warn_if_collapsed(state, score)
        with phase("Saving"):
            if state.best is None or score >= state.best:
                self._save_best(score)
            else:
                self._save_checkpoint()
        self._validation_due_at = state.seconds + (time.monotonic() - started) / _VALIDATION_SHARE
