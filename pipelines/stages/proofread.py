"""Drop the corpus's own mistakes. A target is a claim that its sentence is right."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.stages.roles import Role, count_dropped, roles_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.tally import Tally

_BATCH = 20_000  # sentences, whose tokens then stay in the CPU's cache
MARKED = {"suspected-error": Role.SUSPECTED_ERROR, "found-error": Role.FOUND_ERROR}  # by the reason for the drop


def proofread(sentences: pa.Table, texts: Text, wrong_phrases: WrongPhrases) -> tuple[np.ndarray, Tally]:
    """The numbers of the rows that no model marked, and that hold no phrase which is listed as wrong.

    `texts` is the table's column `sentence`.
    """
    is_wrong = np.zeros(texts.size, np.bool_)
    for start in range(0, texts.size, _BATCH):
        batch = np.arange(start, min(start + _BATCH, texts.size))
        is_wrong[batch] = wrong_phrases.held_by(texts.take(batch))
    tally = Tally()
    count_dropped(tally, "listed-wrong-phrase", sentences, np.flatnonzero(is_wrong))
    roles = roles_of(sentences)
    for reason, role in MARKED.items():
        count_dropped(tally, reason, sentences, np.flatnonzero(~is_wrong & (roles == role)))
        is_wrong |= roles == role
    return np.flatnonzero(~is_wrong), tally
