"""How the noise is spread: evenly, more in some sentences than in others, or in stretches.

Each sentence is taken to have one of a few strengths, or to have stretches of one of a few lengths, and the share of
each is fitted by maximum likelihood. Sentences that the noise left as they were look like clean ones and are not among
those seen, which the fit allows for.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.real_errors.noise.observations import Sighting

_MOST_ROWS = 2000
_LONGEST_ROW = 60  # tokens, of which the likelihood still fits a float
_STRENGTHS = np.linspace(0.1, 1, 7)
_STRETCHES = np.array([2, 4, 8, 16])
_TRIED_SHARES = np.linspace(1, 0.3, 8)
_LEAST_CHANCE = 0.002  # of any token's being changed, and of its being left: one odd token must not decide a row
_PRIOR_SIGHTINGS = 3
_ROUNDS = 40
_SIGNIFICANT = 6  # nats of likelihood, by which a less simple account must be better
_OVERHANG = 0.1  # by which a range may pass 0 or 1, and be narrowed rather than cut in two
_LEAST_SHARE = 0.04  # of the sentences, for a table of their own


class Kind(NamedTuple):
    """The keys of a `[[noise]]` table that say how heavy it is."""

    share: float
    strength: tuple[float, float]
    stretch: float | None = None


class Heaviness(NamedTuple):
    """The kinds of rows, and the share of the seen rows' tokens on which they try the rules."""

    kinds: list[Kind]
    tried_share: float


class _Rows(NamedTuple):
    """[row, token]. Shorter rows are filled up with tokens that cannot change."""

    is_changed: np.ndarray
    chances: np.ndarray  # of a change, by what became of the same token elsewhere


def _rows(sightings: Mapping[Sighting, int], rows: Sequence[np.ndarray]) -> _Rows:
    met: Counter[object] = Counter()
    changed: Counter[object] = Counter()
    for sighting, count in sightings.items():
        # A rare word is like the other words that have accents, or that have none.
        for key in (sighting.right, sighting.right.isascii()):
            met[key] += count
            changed[key] += count * (sighting.right != sighting.wrong)
    is_changed = np.array(
        [bool(sighting.right) and sighting.right != sighting.wrong for sighting in sightings] + [False]
    )
    chances = np.zeros(len(is_changed))
    for number, (right, *_) in enumerate(sightings):
        prior = _PRIOR_SIGHTINGS * changed[right.isascii()] / met[right.isascii()]
        if right:
            chances[number] = (changed[right] - is_changed[number] + prior) / (met[right] - 1 + _PRIOR_SIGHTINGS)
    sample = [row[:_LONGEST_ROW] for row in rows[:: len(rows) // _MOST_ROWS + 1]]
    numbers = np.full((len(sample), max(map(len, sample))), len(sightings))
    for at, row in enumerate(sample):
        numbers[at, : len(row)] = row
    return _Rows(is_changed[numbers], chances[numbers])


def _of_tokens(is_changed: np.ndarray, chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.where(is_changed, chances, 1 - chances)


def _likelihoods(is_changed: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """[row, kind]: at each of the strengths, and then with stretches of each length, by the forward algorithm."""
    by_strength = [_of_tokens(is_changed, strength * chances).prod(axis=1) for strength in _STRENGTHS]
    if_noisy = _of_tokens(is_changed, chances)
    if_clean = _of_tokens(is_changed, np.zeros_like(chances))
    noisy, clean = np.full((2, len(_STRETCHES), len(chances)), 0.5)
    for token in range(chances.shape[1]):
        turning = (clean - noisy) / _STRETCHES[:, None]
        noisy = (noisy + turning) * if_noisy[:, token]
        clean = (clean - turning) * if_clean[:, token]
    return np.vstack([*by_strength, noisy + clean]).T


def _mixture(seen: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, float]:
    """Give each kind's share and the log-likelihood, by EM. `unseen` is the likelihood of each row's being left."""
    shares = np.full(seen.shape[1], 1 / seen.shape[1])
    for _ in range(_ROUNDS):
        rows = (1 / (seen @ shares)) @ seen + (1 / (1 - unseen @ shares)) @ unseen
        shares *= rows / (shares @ rows)
    return shares, float(np.log((seen @ shares) / (1 - unseen @ shares)).sum())


def _ranges(strengths: np.ndarray, shares: np.ndarray) -> Iterator[Kind]:
    """Yield even ranges with the mean and the spread of some strengths. One that would pass 0 or 1 is cut in two."""
    if shares.sum() < _LEAST_SHARE:
        return
    mean = np.average(strengths, weights=shares)
    half = np.sqrt(3 * np.average((strengths - mean) ** 2, weights=shares))
    if half <= min(mean, 1 - mean) + _OVERHANG:
        half = min(half, mean, 1 - mean)
        yield Kind(float(shares.sum()), (float(mean - half), float(mean + half)))
    else:
        for side in (strengths > mean, strengths <= mean):
            yield from _ranges(strengths[side], shares[side])


def _kinds(shares: np.ndarray) -> list[Kind]:
    of_strengths, of_stretches = np.split(shares, [len(_STRENGTHS)])
    kinds = list(_ranges(_STRENGTHS, of_strengths))
    if of_stretches.sum() >= _LEAST_SHARE:
        stretch = np.exp(np.average(np.log(_STRETCHES), weights=of_stretches))
        kinds.append(Kind(float(of_stretches.sum()), (1, 1), float(stretch)))
    return kinds


def fit_heaviness(sightings: Mapping[Sighting, int], rows: Sequence[np.ndarray]) -> Heaviness:
    """Of the accounts that are nearly as likely as the best, take the one with the least spread."""
    is_changed, chances = _rows(sightings, rows)
    accounts = []
    for tried_share in _TRIED_SHARES.tolist():
        tried_chances = np.minimum(chances / tried_share, 1)
        seen = _likelihoods(is_changed, tried_chances)
        unseen = _likelihoods(np.zeros_like(is_changed), tried_chances)
        strongest = len(_STRENGTHS) - 1
        for rank, kinds in enumerate((slice(strongest, strongest + 1), slice(strongest + 1), slice(None))):
            shares = np.zeros(seen.shape[1])
            shares[kinds], likelihood = _mixture(seen[:, kinds], unseen[:, kinds])
            accounts.append((likelihood - rank * _SIGNIFICANT, tried_share, shares))
    best = max(likelihood for likelihood, _, _ in accounts)
    _, tried_share, shares = next(account for account in accounts if account[0] >= best - _SIGNIFICANT / 2)
    found = _kinds(shares)
    most = max(kind.strength[1] for kind in found)  # The heaviest rows are given the strength 1.
    found = [kind._replace(strength=(kind.strength[0] / most, kind.strength[1] / most)) for kind in found]
    return Heaviness(found, tried_share / most)
