"""What the coded rules read, as one argument for their kernels."""

from typing import NamedTuple

from gecforge.pipelines.languages.protocol import Analysis, Evidence
from gecforge.pipelines.languages.zh.analysis.lexicon import Lexicon


class Context(NamedTuple):
    """The language's tables, a corpus's evidence, and one batch."""

    lexicon: Lexicon
    evidence: Evidence
    analysis: Analysis
