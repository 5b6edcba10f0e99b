"""What the coded rules read, as one argument for their kernels."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import Analysis, Evidence
from gecforge.pipelines.languages.zh.analysis.lexicon import Lexicon


class Context(NamedTuple):
    """The language's tables, a corpus's evidence, and one batch."""

    lexicon: Lexicon
    traditional: np.ndarray  # each character's Traditional form
    evidence: Evidence
    analysis: Analysis
