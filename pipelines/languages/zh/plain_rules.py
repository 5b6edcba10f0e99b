"""Chinese, as `languages/plain_rules.py` asks for it."""

from collections.abc import Iterator

from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.regex_rules import RegexRules
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text

_EXPRESSIONS = RegexRules(data("plain_rules.toml"))


def hits_in(passages: Text, sentences: Text) -> Iterator[Hit]:
    """Run every rule."""
    return _EXPRESSIONS.hits_in(passages)
