"""Tell which of our languages a text is in, if any."""

from collections.abc import Sequence

from gecforge.pipelines.languages.protocol import language, language_codes
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.code_spans import code_spans
from gecforge.pipelines.text.unicode import SPACE, normal_form

_MOST_TEXTS = 400
_LONGEST_TEXT = 400  # characters; the start of a long text tells as much as the whole


def language_of(texts: Sequence[str]) -> str | None:
    """The code of the language that these texts are mainly in, or None if it is none of ours.

    It reads a sample from all over them, without its addresses, tags and code. One sentence is usually enough.
    """
    step = len(texts) // _MOST_TEXTS + 1
    sample = Text.of([normal_form("NFC", text[:_LONGEST_TEXT]) + "\n" for text in texts[::step]])
    code = code_spans(sample)
    sample.chars[ranges(code.starts, code.ends)] = SPACE
    prose = "".join(sample.to_strings())
    return next((lang for lang in language_codes() if language(lang).recognises(prose)), None)


def named(lang: str | None) -> str:
    """Name a language for a message that goes on from "the text is"."""
    if lang:
        return language(lang).NAME
    return "not " + " or ".join(language(code).NAME for code in language_codes())
