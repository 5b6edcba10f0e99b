"""Turn the edits of rows, which count characters, into edits that count tokens."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.batch import Text, Tokens, arrow, numbers, offsets_of, ranges


class TokenEdits(NamedTuple):
    """Row `i` has the edits `offsets[i]` to `offsets[i + 1]`, which count its own tokens."""

    offsets: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    types: pa.Array
    corrections: Tokens


def _covered(tokens: Tokens, starts: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    firsts = np.searchsorted(tokens.spans.ends, starts, "right")
    return [firsts, np.maximum(np.searchsorted(tokens.spans.starts, ends), firsts)]


def _misfits(sides: list[Tokens], hashes: list[np.ndarray], spans: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The rows in which the tokens between the edits are not the same on both sides."""
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets) + 1)
    begins = [np.insert(spans[2 * at + 1], offsets[:-1], side.offsets[:-1]) for at, side in enumerate(sides)]
    ends = [np.insert(spans[2 * at], offsets[1:], side.offsets[1:]) for at, side in enumerate(sides)]
    lengths = ends[0] - begins[0]
    is_even = (lengths == ends[1] - begins[1]) & (lengths >= 0)
    lengths *= is_even
    wrong, right = (own[ranges(first, first + lengths)] for own, first in zip(hashes, begins, strict=True))
    return np.union1d(rows[~is_even], np.repeat(rows, lengths)[wrong != right])


def token_edits(spoken: Language, rows: pa.Table) -> tuple[Tokens, TokenEdits]:
    """The tokens of the wrong sentences, and the edits that make them those of the right ones."""
    edits, text, target = rows["edits"].combine_chunks(), Text.from_arrow(rows["text"]), Text.from_arrow(rows["target"])
    flat, offsets = edits.flatten(), offsets_of(numbers(edits.value_lengths()))
    owners = np.repeat(np.arange(len(rows)), np.diff(offsets))
    starts, ends = (numbers(flat.field(name)) + text.starts[owners] for name in ("start", "end"))
    shifts = offsets_of(numbers(pc.utf8_length(flat.field("replacement"))) - (ends - starts))
    bases = (target.starts - text.starts - shifts[offsets[:-1]])[owners]
    wrong, right = sides = [spoken.tokenize(text), spoken.tokenize(target)]
    spans = np.array(
        _covered(wrong, starts, ends) + _covered(right, starts + bases + shifts[:-1], ends + bases + shifts[1:])
    )
    hashes = [side.spans.hashes() for side in sides]
    # Where an error changed how its neighbours are cut, the tokens are aligned afresh. The nearest edit lends its type.
    misfits, aligned = _misfits(sides, hashes, spans, offsets), []
    for row in misfits.tolist():
        (first, last), (begin, finish), own = (each[row : row + 2] for each in (wrong.offsets, right.offsets, offsets))
        changes = Levenshtein.opcodes(hashes[0][first:last].tolist(), hashes[1][begin:finish].tolist())
        for tag, start, end, head, tail in changes.as_list():
            if tag != "equal":
                nearest = own[0] + np.abs(spans[0, own[0] : own[1]] - first - start).argmin()
                aligned.append((first + start, first + end, begin + head, begin + tail, nearest))
    kept = np.vstack([spans, np.arange(len(owners))])[:, ~np.isin(owners, misfits)]
    found = np.hstack([kept, np.array(aligned, np.int64).reshape(-1, 5).T])
    starts, ends, heads, tails, sources = found[:, np.argsort(owners[found[-1]], kind="stable")]
    bases = wrong.offsets[owners[sources]]
    return wrong, TokenEdits(
        offsets_of(np.bincount(owners[sources], minlength=len(rows))),
        starts - bases,
        ends - bases,
        flat.field("type").take(arrow(sources)),
        Tokens(right.spans.take(ranges(heads, tails)), offsets_of(tails - heads)),
    )
