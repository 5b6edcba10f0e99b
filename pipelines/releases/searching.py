"""Find the withheld sentences in the user's own copy of the text, even if it is now cleaned otherwise."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.releases.withholding import hints_of, origin_checks
from gecforge.pipelines.stages.clean import stored_origins
from gecforge.pipelines.text.batch import Text, arrow, ranges
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.hashing import MISSING, absorb, looked_up, lookup, mix, mixed, table_of

_LETTER, _SPACE, _NEWLINE, _MARK = range(4)
# How far the wide search looks from each start. Both are beyond the sentences that a built-in recipe keeps.
_LONGEST_STRETCH = 1000
_MOST_MARKS = 64


# Gives the normalised documents, all their sentences whether or not a build would keep them, and each one's document.
Splitter = Callable[[Sequence[str]], tuple[Text, Text, np.ndarray]]
# Gives batches of documents, with their ORIGIN columns.
Reader = Callable[[], Iterable[tuple[list[str], list[Text]]]]


class _Matches(NamedTuple):
    """Stretches of text that have a wanted hint."""

    hashes: np.ndarray
    sentences: pa.Array
    owners: np.ndarray  # rows of `origin`
    origin: pa.Table


def _set_of(keys: np.ndarray) -> np.ndarray:
    return table_of(keys, np.zeros(len(keys), np.int64))


def _holds(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return looked_up(table, keys) != MISSING


@cache
def _character_kinds() -> np.ndarray:
    kinds = {"P": _MARK, "S": _MARK, "Z": _SPACE, "C": _SPACE}
    table = np.array([kinds.get(unicodedata.category(chr(code))[0], _LETTER) for code in range(0x10000)], np.uint8)
    table[ord("\n")] = _NEWLINE
    return table


@kernel
def _find_stretches(documents: Text, kinds: np.ndarray, wanted: np.ndarray, found: np.ndarray) -> int:
    """Count the stretches with a wanted hint, and note the start, end and document of as many as fit in `found`.

    A stretch starts its line or follows a punctuation mark, and ends its line or ends with a mark. `kinds` has the
    kind of each of the documents' characters. The hash is that of `Text.hashes`, kept running.
    """
    count = 0
    for document in range(len(documents.starts)):
        document_end = documents.ends[document]
        may_start = True
        for start in range(documents.starts[document], document_end):
            if may_start and kinds[start] != _SPACE:
                state = 1
                marks = 0
                for at in range(start, min(document_end, start + _LONGEST_STRETCH)):
                    if kinds[at] == _NEWLINE or marks == _MOST_MARKS:
                        break
                    state = absorb(state, documents.chars[at])
                    marks += kinds[at] == _MARK
                    may_end = kinds[at] == _MARK or at + 1 == document_end or kinds[at + 1] == _NEWLINE
                    if may_end and lookup(wanted, mix(state, 0) >> 32) != MISSING:
                        if count < found.shape[1]:
                            found[0, count] = start
                            found[1, count] = at + 1
                            found[2, count] = document
                        count += 1
            if kinds[start] != _SPACE:
                may_start = kinds[start] != _LETTER
    return count


def _stretches(documents: Text, wanted: np.ndarray) -> tuple[Text, np.ndarray]:
    kinds = _character_kinds().take(documents.chars, mode="clip")
    kinds[documents.chars > 0xFFFF] = _LETTER
    found = np.empty((3, len(documents.chars) // 4), np.int32)
    count = _find_stretches(documents, kinds, wanted, found)
    if count > found.shape[1]:
        found = np.empty((3, count), np.int32)
        _find_stretches(documents, kinds, wanted, found)
    starts, ends, owners = found[:, :count]
    return Text(documents.chars, starts, ends), owners


def _matches(spans: Text, owners: np.ndarray, origin: pa.Table, wanted: np.ndarray) -> _Matches:
    hashes = spans.hashes()
    hits = np.flatnonzero(_holds(wanted, hints_of(hashes)))
    documents, new_owners = np.unique(owners[hits], return_inverse=True)
    sentences = spans.take(hits).to_arrow().cast(pa.large_string())
    return _Matches(hashes[hits], sentences, new_owners, origin.take(arrow(documents)))


class Candidates:
    """The sentences of the user's copy that may be withheld ones, and the documents that hold each."""

    def __init__(self, matches: list[_Matches]) -> None:
        first_rows = np.cumsum([0, *(len(match.origin) for match in matches[:-1])])
        hashes = np.concatenate([match.hashes for match in matches])
        self._owners = np.concatenate([match.owners + first for match, first in zip(matches, first_rows, strict=True)])
        self._sentences = pa.concat_arrays([match.sentences for match in matches])
        origin = pa.concat_tables(match.origin for match in matches)
        large = pa.schema([(name, pa.large_string()) for name in origin.column_names])
        self._origin = origin.cast(large).combine_chunks()
        # A candidate is a distinct sentence. In the order of their hashes they are also in that of their hints.
        self._hashes, self._first_matches = np.unique(hashes, return_index=True)
        self._hints = hints_of(self._hashes)
        checks = np.concatenate([origin_checks(match.origin)[match.owners] for match in matches])
        self._keys, self._keyed_matches = np.unique(mixed(hashes, checks), return_index=True)

    def for_hints(self, hints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of an index into `hints` and a candidate that has this hint."""
        firsts = np.searchsorted(self._hints, hints, side="left")
        ends = np.searchsorted(self._hints, hints, side="right")
        return np.repeat(np.arange(len(hints)), ends - firsts), ranges(firsts, ends)

    def sentences(self, candidates: np.ndarray) -> pa.Array:
        """The text of these candidates."""
        return self._sentences.take(arrow(self._first_matches[candidates])).cast(pa.string())

    def origin(self, candidates: np.ndarray, checks: np.ndarray) -> dict[str, pa.Array]:
        """For each, the origin of the document that has this one of `origin_checks`, or else of the first."""
        keys = mixed(self._hashes[candidates], checks)
        at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        matches = np.where(self._keys[at] == keys, self._keyed_matches[at], self._first_matches[candidates])
        rows = self._origin.take(arrow(self._owners[matches]))
        return {name: rows[name].combine_chunks().cast(pa.string()) for name in rows.column_names}


def _origin_table(columns: list[Text], normalised: Text) -> pa.Table:
    return pa.table(stored_origins(columns, normalised.hashes(newline=" ")))


def _wide_search(read: Reader, splitters: Sequence[Splitter], wanted: np.ndarray, found: np.ndarray) -> list[_Matches]:
    """The matches that are not among `found`, from every splitter and from any stretch of the documents."""
    known = _set_of(found)
    matches = []
    for documents, columns in read():
        for splitter in splitters:
            normalised, sentences, owners = splitter(documents)
            origin = _origin_table(columns, normalised)
            if splitter is splitters[0]:  # Its sentences have been tried.
                tried = [_stretches(normalised, wanted), _stretches(Text.of(documents), wanted)]
            else:
                tried = [(sentences, owners)]
            for spans, span_owners in tried:
                new = np.flatnonzero(~_holds(known, spans.hashes()))
                matches.append(_matches(spans.take(new), span_owners[new], origin, wanted))
    return matches


def find_candidates(read: Reader, splitters: Sequence[Splitter], hints: np.ndarray) -> Candidates | None:
    """Search the documents for sentences with these hints. None if there is none.

    If the first splitter does not give them all, the release may come from a gecforge that cut or normalised text
    otherwise. The documents are then read again, for the other splitters and for every stretch between punctuation.
    """
    wanted = _set_of(hints)
    matches = []
    for documents, columns in read():
        normalised, sentences, owners = splitters[0](documents)
        matches.append(_matches(sentences, owners, _origin_table(columns, normalised), wanted))
    if not matches:
        return None
    found = np.concatenate([match.hashes for match in matches])
    if not _holds(_set_of(hints_of(found)), hints).all():
        matches += _wide_search(read, splitters, wanted, found)
    return Candidates(matches) if any(len(match.hashes) for match in matches) else None
