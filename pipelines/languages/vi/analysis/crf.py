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
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import phrase_keys
from gecforge.pipelines.languages.vi.resources import underthesea_file
from gecforge.pipelines.text.compiled import cached_on_disk
from gecforge.pipelines.text.hashing import table_of

TAGS = ("N", "M", "CH", "R", "V", "P", "C", "Nc", "E", "Np", "L", "A", "T", "X", "Ny", "Nu", "Z", "I", "FW", "Vy")
RADIUS = 2  # how far an n-gram's weights reach on each side of its start
WINDOW = 2 * RADIUS + 1
EDGE = 3  # positions this far from both ends of a sentence share one bias
LONGEST_NGRAM = 3
TITLE_ROW = 0  # rows 0 to 2: an n-gram of 1 to 3 tokens is in title case
DIGIT_ROW = 3  # a token is all digits
COUNT_BITS = 8  # a sparse row is its first entry << COUNT_BITS | its number of entries
COUNT_MASK = (1 << COUNT_BITS) - 1
_LONGEST_RESPELT = 6  # underthesea leaves longer tokens as they are

_SEGMENTER = "pipeline/word_tokenize/models/ws_crf_vlsp2013_20230727/models.bin"
_DICTIONARY = "pipeline/word_tokenize/models/ws_crf_vlsp2013_20230727/dictionary.bin"
_TAGGER = "pipeline/pos_tag/pos_crf_2017_10_11.bin"
_RESPELLINGS = "pipeline/text_normalize/tn_rules_2023_07_14.bin"
_FEATURE = re.compile(r"T\[(-?\d)(?:,(-?\d))?\](\[1\])?(?:\.(\w+))?=(.*)", re.DOTALL)


class Crf(NamedTuple):
    """A linear-chain CRF, laid out for the kernels of `tagger`."""

    exact: np.ndarray  # n-gram hash -> row
    lowered: np.ndarray
    pairs: np.ndarray  # two words of the tagger, which would otherwise share the hash of one longer word
    flags: np.ndarray  # TITLE_ROW or DIGIT_ROW -> row
    entries: np.ndarray  # the weights of the rows, as `_dense` or `_sparse` packs them
    bias: np.ndarray  # [tokens before, tokens after, label]
    transitions: np.ndarray


class Respellings(NamedTuple):
    """The models saw text with its tone marks moved, so features are looked up under those spellings."""

    table: np.ndarray
    exact: np.ndarray
    lowered: np.ndarray


def _strings(blob: bytes, base: int) -> list[str]:
    """The strings of a CRFsuite string table (CQDB) that starts at byte `base`, in the order of their ids."""
    count, index = struct.unpack_from("<II", blob, base + 16)
    strings = []
    for record in struct.unpack_from(f"<{count}I", blob, base + index):
        (length,) = struct.unpack_from("<I", blob, base + record + 4)
        strings.append(blob[base + record + 8 : base + record + 7 + length].decode())
    return strings


def _read(path: Path, labels: tuple[str, ...]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A CRFsuite file's attribute names, their weights by label, and the transition weights."""
    blob = path.read_bytes()
    features_at, labels_at, attributes_at = struct.unpack_from("<III", blob, 28)  # in the file's header
    (count,) = struct.unpack_from("<I", blob, features_at + 8)
    layout = [("transition", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")]
    features = np.frombuffer(blob, layout, count, features_at + 12)
    attributes = _strings(blob, attributes_at)
    column = np.array([labels.index(label) for label in _strings(blob, labels_at)])
    states = features[features["transition"] == 0]
    moves = features[features["transition"] == 1]
    weights = np.zeros((len(attributes), len(labels)))
    transitions = np.zeros((len(labels), len(labels)))
    weights[states["source"], column[states["label"]]] = states["weight"]
    transitions[column[moves["source"]], column[moves["label"]]] = moves["weight"]
    return attributes, weights, transitions


def _is_normal(text: str) -> bool:
    """underthesea normalises its input, so it never looks up other spellings. Here they would share a hash."""
    return unicodedata.is_normalized("NFC", text) and "ð" not in text.lower()


class _Weights:
    """A model's weights, gathered by what sets them off. Each array is [position in window, label]."""

    def __init__(self, labels: int) -> None:
        def no_weights() -> np.ndarray:
            return np.zeros((WINDOW, labels))

        self.labels = labels
        self.bias = np.zeros((EDGE + 1, EDGE + 1, labels))
        self.flags: dict[tuple[str, int], np.ndarray] = defaultdict(no_weights)  # by test and length of n-gram
        self.exact: dict[str, np.ndarray] = defaultdict(no_weights)
        self.lowered: dict[str, np.ndarray] = defaultdict(no_weights)
        self.pairs: dict[str, np.ndarray] = defaultdict(no_weights)

    def add(self, attribute: str, weight: np.ndarray) -> None:
        """Take in one CRFsuite attribute, such as `T[-1,0].lower=học sinh`, with its weight for each label."""
        feature = _FEATURE.fullmatch(attribute)
        assert feature, attribute
        first = int(feature[1])
        last = int(feature[2] or feature[1])
        tag_column, function, value = feature.groups()[2:]
        # The feature needs so many tokens on each side of the one that it scores.
        before = max(-first, 0)
        after = max(last, 0)
        position = RADIUS - first
        if value == "BOS":
            self.bias[:before] += weight
        elif value == "EOS":
            self.bias[before:, :after] += weight
        elif tag_column:  # underthesea fills this column with X
            self.bias[before:, after:] += weight * (set(value.split()) == {"X"})
        elif function == "lower":
            self.lowered[value][position] += weight
        elif function is None:
            is_word_pair = last > first and self.labels == len(TAGS)
            (self.pairs if is_word_pair else self.exact)[value][position] += weight
        else:  # False is in the bias, and True takes it out again
            self.bias[before:, after:] += weight * (value == "False")
            self.flags[function, last - first + 1][position] += weight if value == "True" else -weight


def _table(ngrams: Iterable[str], values: np.ndarray) -> np.ndarray:
    """Most n-grams are not in it, and with room to spare the search for those ends at once."""
    return table_of(phrase_keys(list(ngrams)), values, room=4)


def _dense(rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Pack one label's weights as [row, position in window], with the rows' ids. MISSING finds a last row of zeros."""
    return np.array([*rows, np.zeros((WINDOW, 1))], np.float32).reshape(-1, WINDOW), np.arange(len(rows))


def _sparse(rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Pack the few weights of many labels that are not zero, with a number for each row that finds its run.

    A weight's place is its position in the window * labels + its label.
    """
    dense = np.array(rows).reshape(len(rows), -1)
    entries = np.rec.fromarrays([dense[dense != 0], dense.nonzero()[1]], [("weight", "<f4"), ("place", "<i4")])
    counts = np.count_nonzero(dense, axis=1)
    firsts = np.cumsum(counts) - counts
    return np.asarray(entries), (firsts << COUNT_BITS) | counts


def _arrange(attributes: list[str], weights: np.ndarray, transitions: np.ndarray, dictionary: Iterable[str]) -> Crf:
    """The tables of a model, from what `_read` gives and the words for which its feature `is_in_dict` holds."""
    gathered = _Weights(weights.shape[1])
    for attribute, weight in zip(attributes, weights, strict=True):
        gathered.add(attribute, weight)
    for word in dictionary:
        if (length := word.count(" ") + 1) <= LONGEST_NGRAM:
            gathered.lowered[word] += gathered.flags["is_in_dict", length]

    flags = [gathered.flags[flag] for flag in (("istitle", 1), ("istitle", 2), ("istitle", 3), ("isdigit", 1))]
    groups = [
        {ngram: row for ngram, row in group.items() if _is_normal(ngram)}
        for group in (gathered.exact, gathered.lowered, gathered.pairs)
    ]
    pack = _dense if gathered.labels == 1 else _sparse
    entries, rows = pack(flags + [row for group in groups for row in group.values()])
    flag_rows, *group_rows, _ = np.split(rows, np.cumsum([len(flags), *map(len, groups)]))
    exact, lowered, pairs = map(_table, groups, group_rows)
    return Crf(
        exact=exact,
        lowered=lowered,
        pairs=pairs,
        flags=flag_rows,
        entries=entries,
        bias=gathered.bias.astype(np.float32),
        transitions=transitions.astype(np.float32),
    )


@cached_on_disk(lambda: map(underthesea_file, (_SEGMENTER, _DICTIONARY)))
def segmenter() -> Crf:
    """Load the model that scores how much better each token continues a word than starts one."""
    attributes, weights, transitions = _read(underthesea_file(_SEGMENTER), ("B-W", "I-W"))
    dictionary = pickle.loads(underthesea_file(_DICTIONARY).read_bytes())  # part of the installed package
    return _arrange(attributes, weights[:, 1:] - weights[:, :1], transitions, sorted(dictionary))


@cached_on_disk(lambda: [underthesea_file(_TAGGER)])
def pos_tagger() -> Crf:
    """Load the model that scores each of TAGS for a word."""
    return _arrange(*_read(underthesea_file(_TAGGER), TAGS), ())


@cached_on_disk(lambda: [underthesea_file(_RESPELLINGS)])
def respellings() -> Respellings:
    """Load the spellings that both models expect."""
    rules = pickle.loads(underthesea_file(_RESPELLINGS).read_bytes())["token"]
    typed = [token for token in rules if len(token) <= _LONGEST_RESPELT and _is_normal(token)]
    return Respellings(
        _table(typed, np.arange(len(typed))),
        phrase_keys([rules[token] for token in typed]),
        phrase_keys([rules[token].lower() for token in typed]),
    )
