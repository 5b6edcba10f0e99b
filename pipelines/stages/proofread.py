"""Drop the corpus's own mistakes. A target is a claim that its sentence is right."""

import numpy as np

from gecforge.pipelines.generators.wrong_phrases import WrongPhrases
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.tally import Tally

_BATCH = 20_000  # sentences, whose tokens then stay in the CPU's cache


def proofread(sentences: Text, wrong_phrases: WrongPhrases) -> tuple[np.ndarray, Tally]:
    """The numbers of the sentences that hold no phrase which the language or the recipe lists as wrong."""
    is_wrong = np.zeros(sentences.size, np.bool_)
    for start in range(0, sentences.size, _BATCH):
        batch = np.arange(start, min(start + _BATCH, sentences.size))
        is_wrong[batch] = wrong_phrases.held_by(sentences.take(batch))
    tally = Tally()
    tally.drop("listed-wrong-phrase", sentences.take(np.flatnonzero(is_wrong)))
    return np.flatnonzero(~is_wrong), tally
