"""Errors go only into prose of the recipe's language. This finds all the rest, and takes back what touches it."""

import numpy as np

from gecforge.pipelines.languages.protocol import PROTECTED, AnalysedBatch
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.changes import Changes, refuse
from gecforge.pipelines.text.code_spans import code_spans
from gecforge.pipelines.text.compiled import kernel


@kernel
def _take_back(
    sentences: Text, is_outside: np.ndarray, rows: np.ndarray, earlier_counts: np.ndarray, changes: Changes
) -> None:
    for index, row in enumerate(rows):
        latest = changes.counts[row] - 1
        if latest < earlier_counts[index]:
            continue
        start = max(changes.starts[row, latest] - 1, sentences.starts[row])
        end = min(changes.ends[row, latest] + 1, sentences.ends[row])
        for at in range(start, end):
            if is_outside[at]:
                changes.counts[row] -= 1
                refuse(changes, changes.rules[row, latest], PROTECTED)
                break


def are_touching(sentences: Text, tokens: Text, is_protected: np.ndarray) -> np.ndarray:
    """Tell for each token whether it is in or right beside the protected ones among `sentences.chars`."""
    is_protected = np.append(is_protected, False)
    # Sentences may lie end to end, but what ends one does not touch the next.
    is_inner = np.ones(len(is_protected), np.bool_)
    is_inner[sentences.starts] = False
    follows = is_protected[tokens.starts - 1] & is_inner[tokens.starts]
    precedes = is_protected[tokens.ends] & is_inner[tokens.ends]
    return is_protected[tokens.starts] | follows | precedes


class NotProse:
    """The addresses, fields, tags, code, formulas and passages of other languages in some sentences.

    `batch` is `language.analyse(sentences)`. `characters` says for each of `sentences.chars` whether it is in one of
    them, and `tokens` has the indices of the batch's tokens that are. `touching` adds those right beside them.
    """

    def __init__(self, sentences: Text, batch: AnalysedBatch) -> None:
        self._sentences = sentences
        tokens = batch.analysis.tokens
        self.characters = np.zeros(len(sentences.chars), np.bool_)
        self.tokens = self.touching = np.empty(0, np.int64)
        for spans in (code_spans(sentences), tokens.take(np.flatnonzero(batch.is_foreign))):
            if spans.size:
                self.characters[ranges(spans.starts, spans.ends)] = True
        self._is_any = self.characters.any()
        if self._is_any:
            self.tokens = np.flatnonzero(self.characters.take(tokens.starts))
            self.touching = np.flatnonzero(are_touching(sentences, tokens, self.characters))

    def take_back(self, rows: np.ndarray, earlier_counts: np.ndarray, changes: Changes) -> None:
        """Refuse the change that each row has just gained, if it is in, across or right beside what is not prose.

        A character that is added beside an address, or a mark that is lost there, would change where it ends.
        """
        if self._is_any:
            _take_back(self._sentences, self.characters, rows, earlier_counts, changes)
