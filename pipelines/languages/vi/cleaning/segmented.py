"""Undo what tokenisers and word segmenters such as VnCoreNLP write: Học_sinh đọc sách , viết bài ."""

import re
from functools import lru_cache

import numpy as np

from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, ids_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import SPACE, codes

_COMPOUND = re.compile(r"(?<!\w)[^\W\d_]++(?:_[^\W\d_]++)++(?!\w)")
_STOPS = codes(".?!")
_SPACE_AT_MARK = re.compile(r" (?:(?=[,;:.?!…)”](?!\w))|(?<=[(“] ))")
_SPACED_QUOTATION = re.compile(r'"(?<!\S") ([^"]*) "')


@lru_cache(50_000)
def _is_syllable(word: str) -> bool:
    return bool(ids_of(Text.of([word]))[0] >= FIRST_SYLLABLE)


def _spaced(match: re.Match[str]) -> str:
    compound = match[0]
    is_words = all(part[0].isupper() or _is_syllable(part) for part in compound.split("_"))
    return compound.replace("_", " ") if is_words else compound


def _line_without_underscores(line: str) -> str:
    # A name in code, such as do_an or file_name, has no accents. It stays, and its sentence is dropped.
    is_tokenised = line.rstrip().endswith((" .", " ?", " !"))
    compounds = (word.split("_") for word in _COMPOUND.findall(line) if is_tokenised or not word.isascii())
    if any(all(map(_is_syllable, parts)) for parts in compounds):
        return _COMPOUND.sub(_spaced, line)
    return line


def without_underscores(document: str) -> str:
    """An NFC document with spaces between the syllables of its words, in each line that a segmenter wrote."""
    if "_" not in document:
        return document
    return "\n".join(_line_without_underscores(line) if "_" in line else line for line in document.split("\n"))


def in_tokenised_documents(sentences: Text, owners: np.ndarray) -> np.ndarray:
    """The indices of the sentences in whose document most final stops follow a space.

    In any other document, a space before a mark is a slip, or shows where a word was lost.
    """
    has_stop = np.isin(sentences.chars[sentences.ends - 1], _STOPS)
    is_spaced = sentences.chars.take(sentences.ends - 2, mode="clip") == SPACE
    lead = np.bincount(owners, has_stop * np.where(is_spaced, 1, -1))
    return np.flatnonzero(lead[owners] > 0)


def detokenised(sentences: Text) -> Text:
    """The sentences without the spaces that a tokeniser put between words and their marks."""
    closed_up = (_SPACE_AT_MARK.sub("", _SPACED_QUOTATION.sub(r'"\1"', text)) for text in sentences.to_strings())
    return Text.of(list(closed_up))
