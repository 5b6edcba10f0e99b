"""Vietnamese, in the shape that `protocol.Language` asks for."""

from pathlib import Path

from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.recognition import recognises
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.cleaning.documents import clean, split_as_typed
from gecforge.pipelines.languages.vi.cleaning.filters import REASONS as DROP_REASONS
from gecforge.pipelines.languages.vi.cleaning.normalise import normalise
from gecforge.pipelines.languages.vi.rules.catalogue import CODED_RULES
from gecforge.pipelines.languages.vi.rules.classify import classify
from gecforge.pipelines.languages.vi.rules.dictionary import count, dictionary
from gecforge.pipelines.languages.vi.rules.errors import VietnameseErrorMaker
from gecforge.pipelines.languages.vi.rules.guards import GUARDS
from gecforge.pipelines.languages.vi.rules.sites import Sentences, token_keys
from gecforge.pipelines.text.unicode import normal_form

NAME = "Vietnamese"
FOLDER = Path(__file__).parent
RULE_FILES = tuple(sorted((FOLDER / "data" / "rules").glob("*.toml")))
# A type's place here gives its label numbers, which stored datasets hold. New types go at the end.
TYPES = (
    "conjunction",
    "preposition",
    "correlative",
    "order",
    "syllable",
    "classifier",
    "missing",
    "redundant",
    "word-choice",
    "capital",
    "punctuation",
)
UNBLOCKED = 0.93
# How much oftener than its share each type came out, in builds of news and Wikipedia, until this corrected it.
TYPE_BIAS = {
    "conjunction": 0.93,
    "preposition": 0.91,
    "correlative": 0.74,
    "order": 0.98,
    "syllable": 0.91,
    "classifier": 1.08,
    "missing": 0.86,
    "redundant": 1.32,
    "word-choice": 0.93,
    "capital": 0.98,
    "punctuation": 1.36,
}
LIBRARIES = ("underthesea",)
CONFUSED_TYPE = "syllable"
IS_SPACED = True
STOPS = ".!?…"
FARTHEST_MOVE = 6

split = split_as_typed
analyse = Sentences
error_maker = VietnameseErrorMaker


def writings(phrase: str) -> tuple[str, str]:
    """A phrase with its accents composed, and with them as combining marks."""
    return normal_form("NFC", phrase), normal_form("NFD", phrase)
