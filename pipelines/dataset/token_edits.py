"""Turn the edits of rows, which count characters, into edits that count tokens."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.text.batch import Text, Tokens, offsets_of, ranges
from gecforge.pipelines.text.edits import Edits

NO_ORIGIN = -1

# The columns of an array of changes. The bounds count the tokens of the whole batch.
_WRONG_START, _WRONG_END, _RIGHT_START, _RIGHT_END, _ROW, _ORIGIN = range(6)


class TokenEdits(NamedTuple):
    """Row `i` has the edits `offsets[i]` to `offsets[i + 1]`, which count its own tokens."""

    tokens: Tokens  # of the wrong sentences
    offsets: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    corrections: Tokens
    origins: np.ndarray  # the character edit that each stands for; NO_ORIGIN in a row that has none


class _Side(NamedTuple):
    """The wrong sentences, or the right ones."""

    tokens: Tokens
    hashes: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens) -> "_Side":
        return cls(tokens, tokens.spans.hashes())

    def covered(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The runs of tokens that these runs of characters touch."""
        firsts = np.searchsorted(self.tokens.spans.ends, starts, "right")
        return firsts, np.maximum(np.searchsorted(self.tokens.spans.starts, ends), firsts)


def _changes(text: Text, target: Text, edits: Edits, wrong: _Side, right: _Side) -> np.ndarray:
    """One for each character edit."""
    rows = edits.rows
    replacement_lengths = edits.replacements.ends - edits.replacements.starts
    growth = offsets_of(replacement_lengths - (edits.ends - edits.starts))
    growth_within_row = growth[:-1] - growth[edits.offsets[rows]]
    target_starts = target.starts[rows] + edits.starts + growth_within_row
    wrong_runs = wrong.covered(text.starts[rows] + edits.starts, text.starts[rows] + edits.ends)
    right_runs = right.covered(target_starts, target_starts + replacement_lengths)
    return np.column_stack([*wrong_runs, *right_runs, rows, np.arange(len(rows))])


def _differ(wrong: _Side, right: _Side, runs: np.ndarray) -> np.ndarray:
    """For each pair of runs, in the first four columns of a change: whether their tokens differ."""
    lengths = runs[:, _WRONG_END] - runs[:, _WRONG_START]
    differ = (lengths != runs[:, _RIGHT_END] - runs[:, _RIGHT_START]) | (lengths < 0)
    lengths[differ] = 0
    wrong_hashes = wrong.hashes[ranges(runs[:, _WRONG_START], runs[:, _WRONG_START] + lengths)]
    right_hashes = right.hashes[ranges(runs[:, _RIGHT_START], runs[:, _RIGHT_START] + lengths)]
    differ[np.repeat(np.arange(len(runs)), lengths)[wrong_hashes != right_hashes]] = True
    return differ


def _recut_rows(wrong: _Side, right: _Side, changes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The rows in which the tokens between the changes are not the same on both sides."""
    bounds = []
    for side, start, end in ((wrong, _WRONG_START, _WRONG_END), (right, _RIGHT_START, _RIGHT_END)):
        # What lies between changes starts at a row's start or a change's end, and ends at the next change or row.
        bounds.append(np.insert(changes[:, end], offsets[:-1], side.tokens.offsets[:-1]))
        bounds.append(np.insert(changes[:, start], offsets[1:], side.tokens.offsets[1:]))
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets) + 1)
    return np.unique(rows[_differ(wrong, right, np.column_stack(bounds))])


def _realigned(wrong: _Side, right: _Side, row: int, changes: np.ndarray) -> Iterator[tuple[int, ...]]:
    """A row's changes, from an alignment of its tokens. Each takes the origin of the nearest of the given ones."""
    wrong_base, wrong_limit = wrong.tokens.offsets[row : row + 2]
    right_base, right_limit = right.tokens.offsets[row : row + 2]
    opcodes = Levenshtein.opcodes(
        wrong.hashes[wrong_base:wrong_limit].tolist(), right.hashes[right_base:right_limit].tolist()
    )
    for tag, start, end, right_start, right_end in opcodes.as_list():
        if tag != "equal":
            distances = np.abs(changes[:, _WRONG_START] - (wrong_base + start))
            origin = changes[distances.argmin(), _ORIGIN] if len(changes) else NO_ORIGIN
            yield wrong_base + start, wrong_base + end, right_base + right_start, right_base + right_end, row, origin


def token_edits(tokenize: Callable[[Text], Tokens], text: Text, target: Text, edits: Edits) -> TokenEdits:
    """The edits that make the tokens of `text` those of `target`. One that changes no token is left out."""
    wrong = _Side.of(tokenize(text))
    right = _Side.of(tokenize(target))
    changes = _changes(text, target, edits, wrong, right)
    # An error can change how its neighbours are cut, as a lost space does.
    recut = _recut_rows(wrong, right, changes, edits.offsets)
    realigned = [
        change
        for row in recut.tolist()
        for change in _realigned(wrong, right, row, changes[edits.offsets[row] : edits.offsets[row + 1]])
    ]
    kept = changes[~np.isin(changes[:, _ROW], recut) & _differ(wrong, right, changes)]
    changes = np.vstack([kept, np.array(realigned, np.int64).reshape(-1, changes.shape[1])])
    starts, ends, right_starts, right_ends, rows, origins = changes[np.argsort(changes[:, _ROW], kind="stable")].T
    corrections = right.tokens.spans.take(ranges(right_starts, right_ends))
    return TokenEdits(
        tokens=wrong.tokens,
        offsets=offsets_of(np.bincount(rows, minlength=text.size)),
        starts=starts - wrong.tokens.offsets[rows],
        ends=ends - wrong.tokens.offsets[rows],
        corrections=Tokens(corrections, offsets_of(right_ends - right_starts)),
        origins=origins,
    )
