"""Vietnamese, as `languages/checking.py` asks for it."""

import re

import numpy as np

from gecforge.pipelines.languages.checking import Change, InSentence, Verdict
from gecforge.pipelines.languages.citations import Citations
from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, HAS_ACCENT, SMALL, forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, identify
from gecforge.pipelines.languages.vi.analysis.recognition import is_noisy_vietnamese, mark_vietnamese
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.cleaning.sentences import split
from gecforge.pipelines.languages.vi.limits import names, negations, spellings
from gecforge.pipelines.languages.vi.limits.capitals import HEADLINE_WORDS
from gecforge.pipelines.languages.vi.limits.rewording import Rewording, only_adds_accents
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.languages.vi.styles import Style
from gecforge.pipelines.text.batch import Text, count_within

STAND_IN = "Google"  # a name that any corpus has, and that one can visit, write to or use
LINE_JOINT = " "
SPELLING_TYPE = "syllable"
REWORDING_TYPES = frozenset(
    {"classifier", "conjunction", "correlative", "order", "preposition", "redundant", "word-choice"}
)
_CLEANING = data("cleaning.toml")
ABBREVIATIONS = frozenset(items(",".join(_CLEANING[key] for key in ("abbreviations", "titles", "references"))))
OWN_LETTER = re.compile("[ăđơưĂĐƠƯẠ-ỹ\u0300-\u0323]")  # The fonts that came before Unicode have none of these.
NUMERAL = None

_CITATIONS = Citations(**data("limits.toml")["citations"])
_SHORTEST_DATELINE = len("TT - ")
_WORD = re.compile(r"[^\W\d_][\w\u0300-\u036f]*")
# The fonts of TCVN3 and VNI draw Vietnamese letters in place of these signs and foreign letters of Latin-1.
_LEGACY_SIGNS = "¡¢£¤¥¦§¨©ª«¬®µ¶·¸¹»¼½¾×ÄÅÆÇËÎÏÑÖØÛÜÞßäåæçëîïñö÷øûüþ"
_IS_LEGACY_SIGN = np.isin(np.arange(0x101), list(map(ord, _LEGACY_SIGNS)))
_LEGACY_LETTER = re.compile(rf"[A-Za-z][{_LEGACY_SIGNS}]|[{_LEGACY_SIGNS}][a-z]")
_LEAST_LEGACY_SHARE = 0.2  # of the words of a text in such a font have one of the signs


def sentences_of(texts: Text) -> tuple[Text, np.ndarray]:
    """The splitter passes over capitals before a dash, as a paper's initials, but they may be half a headline."""
    sentences, owners, _ = split(texts)
    gap_starts = np.maximum(np.append(0, sentences.ends[:-1]), texts.starts[owners]).astype(np.int32)
    skipped = np.flatnonzero(sentences.starts - gap_starts >= _SHORTEST_DATELINE)
    if not len(skipped):
        return sentences, owners
    starts = np.insert(sentences.starts, skipped, gap_starts[skipped])
    ends = np.insert(sentences.ends, skipped, sentences.starts[skipped] - len("- "))
    return Text(texts.chars, starts, ends), np.insert(owners, skipped, owners[skipped])


def is_readable(sentences: Text) -> np.ndarray:
    """The corpus's check passes over capitalised words, and would take "Trời mu7a." for foreign."""
    tokens = tokenize(sentences)
    forms = forms_of(tokens.spans)
    bounds = tokens.offsets[:-1], tokens.offsets[1:]
    ids, ways = identify(forms)
    is_accented_syllable = (forms.shapes & HAS_ACCENT > 0) & (ids >= FIRST_SYLLABLE)
    words = count_within(forms.shapes & (CAPITAL | SMALL) > 0, *bounds)
    is_half_vietnamese = 2 * count_within(is_accented_syllable, *bounds) >= np.maximum(words, 1)
    result = np.empty(sentences.size, np.bool_)
    mark_vietnamese(tokens.offsets, forms.shapes, ids, ways, result)
    result |= is_half_vietnamese
    is_sign = _IS_LEGACY_SIGN.take(sentences.chars, mode="clip")
    suspects = np.flatnonzero(count_within(is_sign, sentences.starts, sentences.ends))
    for at, sentence in zip(suspects, sentences.take(suspects).to_strings(), strict=True):
        if _LEGACY_LETTER.search(sentence) and not OWN_LETTER.search(sentence):
            result[at] = False
    return result


def is_readable_noise(sentences: Text) -> np.ndarray:
    """Without accents, short English words look like syllables, so only the others speak for Vietnamese."""
    texts = sentences.to_strings()
    has_own_letter = np.array([OWN_LETTER.search(text) is not None for text in texts], np.bool_)
    is_garbled = np.array([is_noisy_vietnamese(text) and not misencoding(text) for text in texts], np.bool_)
    return is_garbled | (has_own_letter & is_readable(sentences))


def misencoding(text: str) -> str | None:
    """Tell text that was typed for the fonts that came before Unicode."""
    if OWN_LETTER.search(text):
        return None
    words = text.split()
    legacy_words = sum(_LEGACY_LETTER.search(word) is not None for word in words)
    if legacy_words < max(2, _LEAST_LEGACY_SHARE * len(words)):
        return None
    return "it seems to be typed for a TCVN3 (.VnTime) or VNI font; convert it to Unicode, as UniKey's toolkit does"


def _is_upper(word: str) -> bool:
    return word[0].isupper() and (len(word) == 1 or word[1:] != word[1:].lower())


def is_convention(error_type: str, marked: InSentence) -> bool:
    """A headline may be in capitals, or start each word with one."""
    if error_type != "capital":
        return False
    sentence, start, end = marked
    words = _WORD.findall(sentence)
    if all(word[0].isupper() for word in words) and (len(words) >= HEADLINE_WORDS or any(map(_is_upper, words))):
        return True
    neighbours = sentence[:start].split()[-1:] + sentence[end:].split()[:1]
    own = sentence[start:end].split()
    return all(map(_is_upper, own)) and sum(map(_is_upper, own + neighbours)) > 1


def judge(change: Change) -> Verdict:
    """A text without accents needs them on its names and negations too."""
    if change.is_noisy and only_adds_accents(change.typed, change.replacement):
        return Verdict.ALLOWED
    if _CITATIONS.cover(change):
        return Verdict.REFUSED
    rewording = Rewording.of(change)
    return max(names.judge(rewording), negations.judge(rewording), spellings.judge(rewording))


def negation_meant(typed: str) -> str | None:
    """Chat shortens không to ko."""
    meant = negations.SHORTENINGS.get(typed.lower())
    return meant and (meant.upper() if typed.isupper() else meant.capitalize() if typed.istitle() else meant)


def in_style(replacement: str, marked: InSentence, typed: str, around: str) -> str:
    """Follow the text's kind of accents and its placement of tones."""
    return Style(typed, around).applied_to(replacement)


def term_forms(terms: Text) -> list[Text]:
    """Vietnamese has one script."""
    return [terms]
