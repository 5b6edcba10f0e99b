"""Refuse text in another language where the user has named none. Its rows would come back labelled as right."""

from gecforge.pipelines.generators.recipes import DEFAULT_LANGUAGE, RecipeLike
from gecforge.pipelines.languages.recognition import language_of, named
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe

_ENOUGH_LINES = 10  # to say that a text is in no language of ours. Fewer may be the title of one that is.


class OtherLanguage(GecforgeError):
    """The text is not in the language that was assumed."""


def is_assumed(lang: str | None, given: RecipeLike | None, loaded: Recipe) -> bool:
    """Whether the recipe has its language only by default."""
    return not lang and not isinstance(given, Recipe) and loaded.lang == DEFAULT_LANGUAGE


def other_language(found: str | None, lang: str) -> str:
    """What to tell a user whose text is in the language `found`, when the errors are those of `lang`."""
    if found:
        return f"the text is {named(found)}, not {named(lang)}; give --lang {found}"
    return f"the text is {named(None)}; check --lang and --encoding"


class AssumedLanguage:
    """Reads the lines that it is shown until they bear the assumption out."""

    def __init__(self, lang: str) -> None:
        self._lang = lang
        self._doubtful_lines: list[str] = []
        self._is_confirmed = False

    def check(self, sentences: Text) -> None:
        """Raise as soon as the lines so far are plainly in another language."""
        if self._is_confirmed:
            return
        lines = self._doubtful_lines + [line for line in sentences.to_strings() if any(map(str.isalpha, line))]
        found = language_of(lines)
        self._is_confirmed = found == self._lang
        if not self._is_confirmed and (found or len(lines) >= _ENOUGH_LINES):
            raise OtherLanguage(other_language(found, self._lang))
        self._doubtful_lines = [] if self._is_confirmed else lines
