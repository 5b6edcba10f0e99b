"""The terms that a user lists with --ignore, and where they stand in a text."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from gecforge.pipelines.languages.checking import checking_of
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import WrongEncoding, lines_in
from gecforge.pipelines.text.batch import Text, Tokens, batches
from gecforge.pipelines.text.hashing import mixed
from gecforge.pipelines.text.unicode import BASIC_PLANE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike

# A file's path; or a list of terms and of files.
Ignored = PathLike | Iterable[PathLike] | None

LONGEST_TERM = 200  # characters
_TERMS_AT_ONCE = 1 << 16
_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
# A cell of a table or an item of a list: quoted, or up to the next separator. A comma within a number parts nothing.
_CELL = re.compile(r'\s*+"((?:[^"]|"")*+)"|((?:[^\t,;|，、；]|(?<=\d),(?=\d))++)')
_AROUND_TERM = " \t\xa0\u3000\ufeff\u200b'“”‘’[]"
_BULLET = re.compile(r"\s*+(?:[-*+•]\s|\d+[.)]\s|\[(?=\s*+\"))")
_COMMENT = re.compile(r"(?:^|\s)#.*")


def _strings_in(value: object) -> Iterator[str]:
    """Give the strings of a JSON list, wherever it lies."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


def _cells_of(line: str) -> list[str]:
    bullet = _BULLET.match(line)
    cells = _CELL.findall(_COMMENT.sub("", line), bullet.end() if bullet else 0)
    return [(quoted.replace('""', '"') or plain).strip(_AROUND_TERM) for quoted, plain in cells]


def _terms_in_file(path: PathLike, encoding: str) -> Iterator[str]:
    """`encoding` is the checked text's, which serves for a list that is not UTF-8."""
    file = Input(os.fspath(path), 0)
    try:
        lines = list(lines_in(file, "utf-8"))
    except WrongEncoding:
        lines = list(lines_in(file, encoding))
    try:
        listed = json.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        if file.suffix == ".json":
            raise GecforgeError(f"{file.shown}: not valid JSON: {error}") from None
        listed = None
    terms = _strings_in(listed) if isinstance(listed, list | dict) else chain.from_iterable(map(_cells_of, lines))
    for term in terms:
        if len(term) > LONGEST_TERM:
            cause = f"the term {term[:30]!r}… has over {LONGEST_TERM} characters"
            raise GecforgeError(f"{file.shown}: {cause}; list one term a line")
        yield term


def _names_a_list(term: str) -> bool:
    """As a term, a file's name would do nothing, since it is left alone anyway. So a missing one is an error."""
    return term.lower().endswith(_LIST_SUFFIXES)


def _listed(ignore: Ignored, encoding: str) -> Iterator[str]:
    if isinstance(ignore, str | os.PathLike):
        yield from _terms_in_file(ignore, encoding)
        return
    for item in () if ignore is None else ignore:
        if isinstance(item, os.PathLike) or (isinstance(item, str) and _names_a_list(item)):
            yield from _terms_in_file(item, encoding)
        elif isinstance(item, str) and len(item) <= LONGEST_TERM:
            yield item
        else:
            raise GecforgeError(f"a term to ignore is a string of up to {LONGEST_TERM} characters, not {item!a:.60}")


@cache
def _lower_cases() -> np.ndarray:
    return np.array([ord(chr(code).lower()[0]) for code in range(BASIC_PLANE)], np.uint32)


def _in_lower_case(texts: Text) -> Text:
    """Character for character, so that offsets stay."""
    return texts._replace(
        chars=np.where(texts.chars < BASIC_PLANE, _lower_cases().take(texts.chars, mode="clip"), texts.chars)
    )


def _is_among(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, keys, side="right") > np.searchsorted(ordered, keys)


class Terms:
    """A term matches whole tokens, in any case, in either script and in any of their accepted spellings.

    Terms are kept as hashes of their tokens, so the time that a text takes hardly grows with their number.
    """

    def __init__(self, lang: str, ignore: Ignored = None, encoding: str = "utf-8") -> None:
        self._lang = lang
        beginnings = [np.zeros(0, np.int64)]
        whole = [np.zeros(0, np.int64)]
        # Word segmenters join the syllables of a word with underscores.
        as_listed = batches((term.replace("_", " ") for term in _listed(ignore, encoding)), _TERMS_AT_ONCE)
        for terms in (written for some in as_listed for written in checking_of(lang).term_forms(some)):
            tokens, keys = self._keyed(terms)
            has_tokens = np.diff(tokens.offsets) > 0
            places = tokens.offsets[:-1][has_tokens]
            ends = tokens.offsets[1:][has_tokens]
            hashes = np.zeros(len(places), np.int64)
            while len(places):
                hashes = mixed(hashes, keys[places])
                goes_on = places + 1 < ends
                whole.append(hashes[~goes_on])
                places, ends, hashes = places[goes_on] + 1, ends[goes_on], hashes[goes_on]
                beginnings.append(hashes)
        self._beginnings = np.unique(np.concatenate(beginnings))
        self._whole = np.unique(np.concatenate(whole))

    @property
    def size(self) -> int:
        """The number of distinct terms."""
        return len(self._whole)

    def _keyed(self, texts: Text) -> tuple[Tokens, np.ndarray]:
        tokens = language(self._lang).tokenize(_in_lower_case(texts))
        return tokens, language(self._lang).token_keys(tokens.spans).astype(np.int64)

    def found_in(self, texts: Text) -> tuple[np.ndarray, np.ndarray]:
        """The start and end in `texts.chars` of every match. Matches may overlap."""
        starts = [np.zeros(0, np.int32)]
        ends = [np.zeros(0, np.int32)]
        tokens, keys = self._keyed(texts)
        firsts = places = np.arange(len(keys))
        limits = np.repeat(tokens.offsets[1:], np.diff(tokens.offsets))
        hashes = np.zeros(len(keys), np.int64)
        while len(places):
            hashes = mixed(hashes, keys[places])
            is_term = _is_among(hashes, self._whole)
            starts.append(tokens.spans.starts[firsts[is_term]])
            ends.append(tokens.spans.ends[places[is_term]])
            goes_on = _is_among(hashes, self._beginnings) & (places + 1 < limits[places])
            firsts, places, hashes = firsts[goes_on], places[goes_on] + 1, hashes[goes_on]
        return np.concatenate(starts), np.concatenate(ends)
