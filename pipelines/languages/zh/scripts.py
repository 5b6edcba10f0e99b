"""Chinese in two scripts, in the shape that `protocol.Scripts` asks for."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gecforge.pipelines.languages.zh.analysis.rewriting import in_script_of, readable_in, to_simplified, written_back
from gecforge.pipelines.languages.zh.analysis.scripts import SIMPLIFIED, TRADITIONAL, comparable, script_of
from gecforge.pipelines.languages.zh.cleaning.documents import clean
from gecforge.pipelines.languages.zh.cleaning.normalise import normalise_as_written
from gecforge.pipelines.languages.zh.rules.dictionary import readable_confusions
from gecforge.pipelines.languages.zh.rules.scripts import settle
from gecforge.pipelines.languages.zh.rules.wrong_forms import WRONG_FORM
from gecforge.pipelines.text.batch import Text

read_as_first = to_simplified
clean_as_written = partial(clean, keep_script=True)

SECOND_TAG = "zh-Hant"
SECOND_RULES = (WRONG_FORM.name,)


def is_mostly_second(texts: Sequence[str]) -> bool:
    """Whether more of the texts are Traditional than Simplified."""
    scripts = script_of(Text.of(texts))
    return bool(np.count_nonzero(scripts == TRADITIONAL) > np.count_nonzero(scripts == SIMPLIFIED))


def in_second_script(sentences: Sequence[str], rewritten: Sequence[str]) -> list[str]:
    """`in_script_of` for the Traditional sentences alone."""
    return in_script_of(sentences, rewritten, [TRADITIONAL])
