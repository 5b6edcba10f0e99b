"""Rewrite sentences with encoder-decoders."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.modeling.batching import DECODER, with_progress
from gecforge.modeling.devices import device_of, is_accelerator, predicting
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.rewriting import Rewriting
from gecforge.modeling.networks.characters.vocabulary import FRAME, LONGEST, Vocabulary
from gecforge.modeling.networks.seq2seq.network import EncoderDecoder
from gecforge.modeling.networks.seq2seq.search import beam_search, greedy
from gecforge.pipelines.text.batch import Text

_BEAMS_OF_A_DRAFT = 5  # A draft's probabilities take about as much memory as this many beams.


class _Block(NamedTuple):
    """`source[start:end]` became `output[output_start:output_end]`."""

    start: int
    end: int
    output_start: int
    output_end: int


def _changed_blocks(source: list[int], output: list[int]) -> list[_Block]:
    """Align a source with its output. Changes that touch are one block."""
    blocks: list[_Block] = []
    for tag, *bounds in Levenshtein.opcodes(source, output).as_list():
        if tag == "equal":
            continue
        block = _Block(*map(int, bounds))
        if blocks and blocks[-1].end == block.start:
            block = blocks.pop()._replace(end=block.end, output_end=block.output_end)
        blocks.append(block)
    return blocks


class Decoding:
    """Rewrites sentences with one or more networks on one device. One of over `longest` characters stays as it is."""

    def __init__(
        self, networks: Sequence[EncoderDecoder], vocabulary: Vocabulary, *, beam: int, longest: int = LONGEST
    ) -> None:
        self._networks = networks
        self._vocabulary = vocabulary
        self._beam = beam
        self._longest = longest
        outputs_held = max(beam, _BEAMS_OF_A_DRAFT) * len(networks)  # for each sentence
        budget = DECODER._replace(accelerator_tokens=DECODER.accelerator_tokens // outputs_held)
        self._batcher = budget.batcher(is_accelerator(device_of(networks[0])))

    def __call__(self, sentences: Sequence[str], keys: np.ndarray | None = None) -> list[str]:
        """Rewrite the sentences. With a key for each, its output is sampled."""
        return within_memory(self._networks[0], partial(self._rewritten, sentences, keys))

    def rewritings(self, sentences: Sequence[str]) -> list[Rewriting]:
        return list(map(Rewriting, self(sentences)))

    def _rewritten(self, sentences: Sequence[str], keys: np.ndarray | None) -> list[str]:
        results = list(sentences)
        ids = self._vocabulary.encode(Text.of(sentences))
        readable = np.flatnonzero(ids.lengths <= self._longest)
        with predicting(*self._networks):
            for slot in with_progress(self._batcher.plan_among(readable, ids.lengths + FRAME, FRAME)):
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
        edited = text
        for block in reversed(_changed_blocks(source, output)):
            written = [self._vocabulary.character(number) for number in output[block.output_start : block.output_end]]
            if all(written) and self._vocabulary.may_change(text, block.start, block.end):
                edited = edited[: block.start] + "".join(written) + edited[block.end :]
        return edited
