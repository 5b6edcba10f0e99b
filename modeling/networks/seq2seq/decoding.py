"""Rewrite sentences with encoder-decoders."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.modeling.batching import DECODER, WIDEST, with_progress
from gecforge.modeling.devices import predicting
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.rewriting import Rewriter, Rewriting
from gecforge.modeling.networks.characters.vocabulary import FRAME
from gecforge.modeling.networks.seq2seq.search import beam_search, greedy
from gecforge.pipelines.text.batch import Text

_BEAMS_OF_A_DRAFT = 5  # A draft's probabilities take about as much memory as this many beams.


class Decoding(Rewriter):
    """Rewrites sentences with encoder-decoders."""

    BUDGET = DECODER

    def __call__(self, sentences: Sequence[str], keys: np.ndarray | None = None) -> list[str]:
        """Rewrite the sentences. With a key for each, its output is sampled."""
        return within_memory(self._networks[0], partial(self._rewritten, sentences, keys))

    def rewritings(self, sentences: Sequence[str]) -> list[Rewriting]:
        return list(map(Rewriting, self(sentences)))

    def _rewritten(self, sentences: Sequence[str], keys: np.ndarray | None) -> list[str]:
        results = list(sentences)
        ids = self._vocabulary.encode(Text.of(sentences))
        readable = np.flatnonzero(ids.lengths <= self._longest)
        batcher = self._batcher
        if batcher.is_padded:  # An accelerator's budget is shared by all the outputs that are held for a sentence.
            outputs_held = max(self._beam, _BEAMS_OF_A_DRAFT) * len(self._networks)
            batcher = replace(batcher, tokens=DECODER.accelerator_tokens // outputs_held, widest=WIDEST)
        with predicting(*self._networks):
            for slot in with_progress(batcher.plan_among(readable, ids.lengths + FRAME, FRAME)):
                rows = slot.members
                sources = [ids.row(row) for row in rows]
                if self._beam > 1 and keys is None:
                    outputs = beam_search(self._networks, sources, self._beam)
                else:
                    outputs = greedy(self._networks, sources, keys=None if keys is None else keys[rows])
                for row, source, output in zip(rows, sources, outputs, strict=True):
                    results[row] = self._applied(sentences[row], source, output)
        return results

    def _applied(self, text: str, source: list[int], output: list[int]) -> str:
        """Make the output's edits to the text itself, since the ids have lost its case, widths and rare characters."""
        parts = []
        for is_same, run in groupby(Levenshtein.opcodes(source, output), lambda block: block.tag == "equal"):
            blocks = list(run)  # Changes that touch are one edit.
            start, end = blocks[0].src_start, blocks[-1].src_end
            written = list(map(self._vocabulary.character, output[blocks[0].dest_start : blocks[-1].dest_end]))
            is_made = not is_same and all(written) and self._vocabulary.may_change(text, start, end)
            parts += written if is_made else [text[start:end]]
        return "".join(parts)
