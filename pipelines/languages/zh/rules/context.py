"""What the coded rules read, as one argument for their kernels."""

from typing import NamedTuple

from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.protocol import Analysis
from gecforge.pipelines.languages.zh.analysis.lexicon import Lexicon


class Context(NamedTuple):
    """The language's tables, a corpus's bigrams, and one batch."""

    lexicon: Lexicon
    bigrams: Bigrams
    analysis: Analysis
