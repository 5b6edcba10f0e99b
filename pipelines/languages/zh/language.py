"""Chinese, in the shape that `protocol.Language` asks for."""

from pathlib import Path

import numpy as np

from gecforge.pipelines.languages.zh.analysis.words import tokenize
from gecforge.pipelines.languages.zh.cleaning.documents import clean
from gecforge.pipelines.languages.zh.cleaning.filters import REASONS as DROP_REASONS
from gecforge.pipelines.languages.zh.cleaning.normalise import normalise
from gecforge.pipelines.languages.zh.rules.classify import classify, confusion
from gecforge.pipelines.languages.zh.rules.dictionary import count, dictionary
from gecforge.pipelines.languages.zh.rules.errors import Errors, availability
from gecforge.pipelines.languages.zh.rules.patterns import TYPES
from gecforge.pipelines.languages.zh.rules.patterns import rules as written_rules
from gecforge.pipelines.languages.zh.rules.sites import GUARDS
from gecforge.pipelines.text.batch import Text

__all__ = [
    "DROP_REASONS",
    "GUARDS",
    "TYPES",
    "availability",
    "classify",
    "clean",
    "confusion",
    "count",
    "dictionary",
    "normalise",
    "tokenize",
]

NAME = "Chinese"
FOLDER = Path(__file__).parent
UNBLOCKED = 0.97
WEIGHTED_RULES = tuple(rule for _, rule in written_rules())
LIBRARIES = ("jieba", "opencc", "pypinyin")
CONFUSED_TYPE, CONFUSION = "selection", "a wrong choice for one or two Chinese words"
IS_SPACED, FARTHEST_MOVE = False, 12

errors = Errors


def rules() -> list[tuple[str, str]]:
    return [*written_rules(), ("selection", "other")]


def token_keys(tokens: Text) -> np.ndarray:
    return tokens.chars[tokens.starts]
