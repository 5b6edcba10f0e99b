"""Keep the sentences of a test set out of a dataset, however they are spaced or punctuated."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.readers.files import Input, find_inputs
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.readers.pair_files import holds_pairs, written_pairs
from gecforge.pipelines.readers.records import chunks_of, column_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.hashing import absorb, mix
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike

EXCLUDED, MOST_EXCLUDED = "excluded", 1_000_000
_LEAST_LETTERS = 6  # of a sentence within a longer line; "Thank you" may be in any text


@cache
def _letters() -> np.ndarray:
    """Each letter and digit in its plain lower-case form; 0 for the rest."""
    plain = (unicodedata.normalize("NFKC", chr(code)).lower()[0] for code in range(0x10000))
    return np.array([ord(char) * char.isalnum() for char in plain], np.uint32)


@kernel
def _hash_letters(text: Text, letters: np.ndarray, least: int, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        state, count = 1, 0
        for char in text.chars[text.starts[index] : text.ends[index]]:
            letter = letters[char] if char < len(letters) else char
            if letter:
                state, count = absorb(state, letter), count + 1
        keys[index] = mix(state, 0) if count >= least else 0


def _keys(text: Text, least: int = 1) -> np.ndarray:
    keys = np.empty(text.size, np.int64)
    _hash_letters(text, _letters(), least, keys)
    return keys


def _texts(file: Input, encoding: str) -> Iterator[list[str]]:
    if holds_pairs(file, encoding):
        yield from (sentences for sentences, _ in written_pairs(file, encoding))
    elif file.format == "text":
        lines = lines_in(file, encoding)
        yield from iter(lambda: list(islice(lines, 10_000)), [])
    else:
        for chunk in chunks_of(file, encoding, column_of("text")):
            yield [str(record.get("text") or "") for _, record in chunk.records()]


def excluded_keys(
    tests: PathLike | Iterable[PathLike], spoken: Language, encoding: str
) -> tuple[np.ndarray, list[Input]]:
    """The sorted keys of the test sets' lines and of the sentences in them; and their files."""
    files, keys = find_inputs(tests)[0] if tests else [], [np.empty(0, np.int64)]
    for file in files:
        before = sum(map(len, keys))
        for texts in _texts(file, encoding):
            cleaned = spoken.clean(texts)
            found = np.union1d(_keys(cleaned.documents), _keys(cleaned.sentences, _LEAST_LETTERS))
            keys.append(found[found != 0])
            if sum(map(len, keys)) > MOST_EXCLUDED:
                raise GecforgeError(f"{file.path}: more than the limit of {MOST_EXCLUDED:,} sentences to exclude")
        if sum(map(len, keys)) == before:
            raise GecforgeError(f"{file.path}: no sentences to exclude")
    return np.unique(np.concatenate(keys)), files


def is_excluded(sentences: Text, keys: np.ndarray) -> np.ndarray:
    if not len(keys):
        return np.zeros(sentences.size, np.bool_)
    own = _keys(sentences)
    return keys[np.minimum(np.searchsorted(keys, own), len(keys) - 1)] == own


def holds_excluded(texts: list[str], spoken: Language, keys: np.ndarray) -> np.ndarray:
    """Whether each text, or any sentence of it, is excluded."""
    cleaned = spoken.clean(texts)
    found = is_excluded(cleaned.documents, keys)
    found[cleaned.owners[is_excluded(cleaned.sentences, keys)]] = True
    return found
