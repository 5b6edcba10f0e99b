"""Chinese, as `languages/checking.py` asks for it."""

import re

import numpy as np

from gecforge.pipelines.languages.checking import Change, InSentence, Verdict
from gecforge.pipelines.languages.citations import Citations
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, OTHER_SCRIPT, UNKNOWN
from gecforge.pipelines.languages.zh.analysis.foreign import CHINESE_PER_NEIGHBOUR
from gecforge.pipelines.languages.zh.analysis.rewriting import to_traditional, written_in
from gecforge.pipelines.languages.zh.analysis.scripts import EITHER, SIMPLIFIED, TRADITIONAL, script_of, to_simplified
from gecforge.pipelines.languages.zh.cleaning.sentences import split
from gecforge.pipelines.languages.zh.limits import names, negations, spellings
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text, count_within

STAND_IN = "X"  # No model changes a Latin letter.
LINE_JOINT = ""
SPELLING_TYPE = "selection"
REWORDING_TYPES: frozenset[str] = frozenset()  # Each of its types holds plain slips too.
ABBREVIATIONS: frozenset[str] = frozenset()
OWN_LETTER = None  # Japanese shares its characters.
# With the forms for money. Alone, the others are more often part of a word, as 一 is in 一起 and 陆 in 大陆.
_DIGITS = "〇零一二两兩三四五六七八九十百千万萬亿億壹贰貳叁叄肆伍陆陸柒捌玖拾佰仟"
NUMERAL = re.compile(f"[{_DIGITS}]{{2,}}|(?<=第)[{_DIGITS}]|[二三四五六七八九壹贰貳叁柒捌玖]")
_CITATIONS = Citations(**data("limits.toml")["citations"])


def sentences_of(texts: Text) -> tuple[Text, np.ndarray]:
    """A long sentence is cut at the ends of its clauses."""
    return split(texts)[:2]


def is_readable(sentences: Text) -> np.ndarray:
    """Japanese and Korean are not, though they have Chinese characters."""
    kinds = KINDS[np.minimum(sentences.chars, UNKNOWN)]
    han = count_within(kinds == HAN, sentences.starts, sentences.ends)
    other_script = count_within(kinds == OTHER_SCRIPT, sentences.starts, sentences.ends)
    return (han > 1) & (CHINESE_PER_NEIGHBOUR * other_script <= han)


is_readable_noise = is_readable


def misencoding(text: str) -> None:
    """Chinese in another encoding is not valid UTF-8, so it is refused when it is read."""


def is_convention(error_type: str, marked: InSentence) -> bool:
    """No custom of Chinese looks like an error to a model."""
    return False


def judge(change: Change) -> Verdict:
    """The lists know only Simplified characters, so both sides are read in those."""
    change = change.narrowed()
    sentence, mended = to_simplified(Text.of([change.sentence, change.mended])).to_strings()
    replacement = mended[change.start : change.start + len(change.replacement)]
    simplified = change._replace(sentence=sentence, replacement=replacement)
    if _CITATIONS.cover(simplified) or spellings.are_both_accepted(change, simplified):
        return Verdict.REFUSED
    return max(names.judge(simplified), negations.judge(simplified))


def negation_meant(typed: str) -> None:
    """No negation of Chinese has a shortening."""


def in_style(replacement: str, marked: InSentence, typed: str, around: str) -> str | None:
    """A model keeps a sentence in its script. One that could be in either takes that of the text around it."""
    sentence, start, end = marked
    own_script, script_around = script_of(Text.of([sentence, around]))
    if own_script != EITHER:
        return replacement
    rewritten = sentence[:start] + replacement + sentence[end:]
    scripts = (SIMPLIFIED, TRADITIONAL) if script_around == EITHER else (script_around,)
    forms = {written_in(script, sentence, rewritten, around)[start : start + len(replacement)] for script in scripts}
    return forms.pop() if len(forms) == 1 else None


def term_forms(terms: Text) -> list[Text]:
    """Converting the text instead would make 頭髮 protect the slip 頭發."""
    return [terms, to_simplified(terms), to_traditional(terms)]
