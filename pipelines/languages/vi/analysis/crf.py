"""Turn underthesea's two CRFsuite models into tables that a kernel can add up.

A feature such as `T[-1,0].lower=học sinh` says: where this n-gram starts one place back, add these weights. So each
n-gram gets one row, holding what it adds to the five positions around its start.
"""

import pickle
import re
import struct
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import phrase_keys
from gecforge.pipelines.languages.vi.resources import underthesea_file
from gecforge.pipelines.text.compiled import cached_arrays
from gecforge.pipelines.text.hashing import table_of

TAGS = ("N", "M", "CH", "R", "V", "P", "C", "Nc", "E", "Np", "L", "A", "T", "X", "Ny", "Nu", "Z", "I", "FW", "Vy")
REACH = 2  # how far an n-gram's weights reach on each side of its start
WINDOW = 2 * REACH + 1
EDGE = 3  # positions this far from both ends of a sentence share one bias
TITLE_ROW, DIGIT_ROW = 0, 3  # rows 0 to 2: an n-gram of 1 to 3 tokens is in title case
COUNT_BITS = 8  # most weights are zero, so a row is its first entry << COUNT_BITS | its number of entries

_SEGMENTER = "pipeline/word_tokenize/models/ws_crf_vlsp2013_20230727/models.bin"
_DICTIONARY = "pipeline/word_tokenize/models/ws_crf_vlsp2013_20230727/dictionary.bin"
_TAGGER = "pipeline/pos_tag/pos_crf_2017_10_11.bin"
_RESPELLINGS = "pipeline/text_normalize/tn_rules_2023_07_14.bin"
_FEATURE = re.compile(r"T\[(-?\d)(?:,(-?\d))?\](\[1\])?(?:\.(\w+))?=(.*)", re.DOTALL)


class Model(NamedTuple):
    exact: np.ndarray  # n-gram hash -> row
    lowered: np.ndarray
    pairs: np.ndarray  # two words of the tagger, which would otherwise share the hash of one longer word
    flags: np.ndarray  # TITLE_ROW or DIGIT_ROW -> row
    entries: np.ndarray  # a weight, and its place: position in window * labels + label
    bias: np.ndarray  # [tokens before, tokens after, label]
    transitions: np.ndarray
    gains: np.ndarray  # [a, b]: the most that a transition from b gains on the same one from a


class Segmenter(Model):
    """One score for each token: how much better it continues a word than starts one."""


class PosTagger(Model):
    """One score for each of TAGS."""


class Respellings(NamedTuple):
    """The models saw text with its tone marks moved, so features are looked up under those spellings."""

    table: np.ndarray
    exact: np.ndarray
    lowered: np.ndarray


def _strings(blob: bytes, base: int) -> list[str]:
    count, index = struct.unpack_from("<II", blob, base + 16)
    strings = []
    for record in struct.unpack_from(f"<{count}I", blob, base + index):
        (length,) = struct.unpack_from("<I", blob, base + record + 4)
        strings.append(blob[base + record + 8 : base + record + 7 + length].decode())
    return strings


def _read(path: Path, labels: tuple[str, ...]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A CRFsuite file's attribute names, their weights by label, and the transition weights."""
    blob = path.read_bytes()
    features_at, labels_at, attributes_at = struct.unpack_from("<III", blob, 28)
    (count,) = struct.unpack_from("<I", blob, features_at + 8)
    layout = [("transition", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")]
    features = np.frombuffer(blob, layout, count, features_at + 12)
    attributes = _strings(blob, attributes_at)
    column = np.array([labels.index(label) for label in _strings(blob, labels_at)])
    states, moves = features[features["transition"] == 0], features[features["transition"] == 1]
    weights, transitions = np.zeros((len(attributes), len(labels))), np.zeros((len(labels), len(labels)))
    weights[states["source"], column[states["label"]]] = states["weight"]
    transitions[column[moves["source"]], column[moves["label"]]] = moves["weight"]
    return attributes, weights, transitions


def _is_normal(text: str) -> bool:
    """underthesea normalises its input, so it never looks up other spellings. Here they would share a hash."""
    return unicodedata.is_normalized("NFC", text) and "ð" not in text.lower()


def _arrange(
    attributes: list[str], weights: np.ndarray, transitions: np.ndarray, dictionary: Iterable[str]
) -> tuple[np.ndarray, ...]:
    labels = weights.shape[1]
    bias = np.zeros((EDGE + 1, EDGE + 1, labels))
    flags: dict[tuple[str, int], np.ndarray] = defaultdict(lambda: np.zeros((WINDOW, labels)))
    ngrams: list[dict[str, np.ndarray]] = [defaultdict(lambda: np.zeros((WINDOW, labels))) for _ in range(3)]
    exact, lowered, pairs = ngrams
    for attribute, weight in zip(attributes, weights, strict=True):
        feature = _FEATURE.fullmatch(attribute)
        assert feature, attribute
        first, last, tag_column, function, value = int(feature[1]), int(feature[2] or feature[1]), *feature.groups()[2:]
        before, after = max(-first, 0), max(last, 0)
        if value == "BOS":
            bias[:before] += weight
        elif value == "EOS":
            bias[before:, :after] += weight
        elif tag_column:  # underthesea fills this column with X
            bias[before:, after:] += weight * (set(value.split()) == {"X"})
        elif function in (None, "lower"):
            is_pair = last > first and labels == len(TAGS)
            (lowered if function else pairs if is_pair else exact)[value][REACH - first] += weight
        else:  # False is in the bias, and True takes it out again
            bias[before:, after:] += weight * (value == "False")
            flags[function, last - first + 1][REACH - first] += weight if value == "True" else -weight
    for word in dictionary:
        if (length := word.count(" ") + 1) <= 3:
            lowered[word] += flags["is_in_dict", length]
    rows = [flags["istitle", 1], flags["istitle", 2], flags["istitle", 3], flags["isdigit", 1]]
    normal = [{ngram: row for ngram, row in found.items() if _is_normal(ngram)} for found in ngrams]
    dense = np.array(rows + [row for found in normal for row in found.values()]).reshape(-1, WINDOW * labels)
    entries = np.rec.fromarrays([dense[dense != 0], dense.nonzero()[1]], [("weight", "<f4"), ("place", "<i4")])
    counts = np.count_nonzero(dense, axis=1)
    sizes = np.cumsum([len(rows), *map(len, normal)])
    flag_rows, *ngram_rows, _ = np.split(np.cumsum(counts) - counts << COUNT_BITS | counts, sizes)
    tables = [table_of(phrase_keys(list(found)), values) for found, values in zip(normal, ngram_rows, strict=True)]
    gains = (transitions[None] - transitions[:, None]).max(axis=2)
    return *tables, flag_rows, np.asarray(entries), *(array.astype(np.float32) for array in (bias, transitions, gains))


def _segmenter() -> Segmenter:
    attributes, weights, transitions = _read(underthesea_file(_SEGMENTER), ("B-W", "I-W"))
    dictionary = pickle.loads(underthesea_file(_DICTIONARY).read_bytes())  # part of the installed package
    return Segmenter(*_arrange(attributes, weights[:, 1:] - weights[:, :1], transitions, sorted(dictionary)))


def _pos_tagger() -> PosTagger:
    return PosTagger(*_arrange(*_read(underthesea_file(_TAGGER), TAGS), ()))


def _respellings() -> Respellings:
    rules = pickle.loads(underthesea_file(_RESPELLINGS).read_bytes())["token"]
    typed = [token for token in rules if len(token) <= 6 and _is_normal(token)]
    return Respellings(
        table_of(phrase_keys(typed), np.arange(len(typed))),
        phrase_keys([rules[token] for token in typed]),
        phrase_keys([rules[token].lower() for token in typed]),
    )


@cache
def models() -> tuple[Model, Model, Respellings]:
    return (
        Model(*cached_arrays(Segmenter, _segmenter, map(underthesea_file, (_SEGMENTER, _DICTIONARY)))),
        Model(*cached_arrays(PosTagger, _pos_tagger, [underthesea_file(_TAGGER)])),
        cached_arrays(Respellings, _respellings, [underthesea_file(_RESPELLINGS)]),
    )
