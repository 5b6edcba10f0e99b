"""Suggest what might be written in place of a checker's marks."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gecforge.checking.proposals import Fix
from gecforge.modeling.devices import device_of, predicting, to_device
from gecforge.modeling.networks.checker.fixer import TokenStates
from gecforge.modeling.networks.checker.fixes import FIXES, REPLACE, WRITING_FIXES, Bounds, MarkedSpan, fixed
from gecforge.modeling.networks.checker.inputs import CheckerReader
from gecforge.modeling.networks.checker.network import Checker
from gecforge.pipelines.text.batch import Tokens

MOST_REPLACEMENTS = 4
_LEAST_ERROR_PROBABILITY = 0.01  # A token with less gets no suggestion, and so costs no memory.
_LEAST_PROBABILITY = 0.01  # of a suggestion
_SPANS_AT_ONCE = 192  # Some have two fixes that write, and then fill a batch of 256.


class Marks(NamedTuple):
    """Spans of tokens, each with the label of its first."""

    firsts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray


class Suspects(NamedTuple):
    """What the network made of the tokens that may be wrong."""

    tokens: np.ndarray
    token_states: TokenStates

    @classmethod
    def of(cls, states: TokenStates, probabilities: Tensor, places: np.ndarray, is_token: np.ndarray) -> "Suspects":
        """Keep the tokens of one batch that may be wrong. `places` has the token in each of its cells."""
        is_suspect = (probabilities[..., 0] < 1 - _LEAST_ERROR_PROBABILITY).cpu().numpy() & is_token
        cells = to_device(np.flatnonzero(is_suspect), probabilities.device)
        return cls(places[is_suspect], states.flattened().at(cells))


class _Choice(NamedTuple):
    fix: int
    phrase: int
    probability: float


def _columns(table: np.ndarray, device: torch.device) -> Tensor:
    """Copy the columns to the device, padded to one of a few lengths: a new shape costs more than the work itself."""
    room = 1 << (len(table) - 1).bit_length()
    return to_device(np.pad(table, ((0, room - len(table)), (0, 0))), device).T


def _choices(network: Checker, token_states: TokenStates, marks: np.ndarray) -> list[list[_Choice]]:
    """Find each mark's likely fixes, and for those that write, their likeliest phrases.

    A row of `marks` has the first and the last token's place in `token_states`, and the label.
    """
    firsts, lasts, labels = _columns(marks, device_of(network))
    spans = network.fixer.read(token_states.at(firsts), token_states.at(lasts), labels)
    probabilities = network.fixer.fix_scores(spans).softmax(dim=-1).cpu().numpy()[: len(marks)]
    choices: list[list[_Choice]] = [[] for _ in probabilities]
    is_likely = probabilities >= _LEAST_PROBABILITY
    for span, fix in np.argwhere(is_likely & (np.arange(FIXES) >= WRITING_FIXES)).tolist():
        choices[span].append(_Choice(fix, 0, float(probabilities[span, fix])))
    writing = np.argwhere(is_likely[:, :WRITING_FIXES])
    if not len(writing):
        return choices
    owners, fixes = _columns(writing, firsts.device)
    scores = network.fixer.phrase_scores(spans.at(owners), fixes, network.language_model)
    # One more than is wanted, since it may be the word that was typed.
    best = scores[: len(writing)].softmax(dim=-1).topk(MOST_REPLACEMENTS + 1)
    for (span, fix), phrases, shares in zip(writing.tolist(), best.indices.tolist(), best.values.tolist(), strict=True):
        whole = float(probabilities[span, fix])
        for phrase, share in zip(phrases, shares, strict=True):
            if whole * share >= _LEAST_PROBABILITY:
                choices[span].append(_Choice(fix, phrase, whole * share))
    return choices


def _all_choices(network: Checker, suspects: Sequence[Suspects], marks: Marks, tokens: int) -> list[list[_Choice]]:
    """Give the choices of each mark. One has none if the states of its first or last token were not kept."""
    found: list[list[_Choice]] = [[] for _ in marks.firsts]
    kept, states = zip(*suspects, strict=True)  # by batch
    token_states = TokenStates(*map(torch.cat, zip(*states, strict=True)))
    rows = np.full(tokens, -1)
    rows[np.concatenate(kept)] = np.arange(len(token_states.states))
    table = np.column_stack([rows[marks.firsts], rows[marks.ends - 1], marks.labels])
    known = np.flatnonzero(table.min(axis=1) >= 0)
    for start in range(0, len(known), _SPANS_AT_ONCE):
        some = known[start : start + _SPANS_AT_ONCE]
        with predicting(network):
            for mark, choices in zip(some.tolist(), _choices(network, token_states, table[some]), strict=True):
                found[mark] = choices
    return found


def _is_sayable(phrase: str) -> bool:
    """Tell whether a phrase can be suggested. The vocabulary writes every digit as 0, and an unknown word as ""."""
    return bool(phrase) and not phrase.isdigit()


def _suggested(span: MarkedSpan, choices: list[_Choice], reader: CheckerReader, start: int, end: int) -> list[Fix]:
    """Rank the replacements of the body at `start:end`. Its spaces are taken in only if the best fix changes them."""
    found: dict[str, float] = defaultdict(float)
    outputs = reader.outputs
    for fix, phrase, probability in choices:
        if fix == REPLACE and not reader.may_replace(span.body, phrase):
            continue
        if fix >= WRITING_FIXES or _is_sayable(outputs[phrase]):
            found[fixed(span, fix, outputs[phrase])] += probability
    found.pop(span.text, None)
    likely = dict(sorted(found.items(), key=itemgetter(1), reverse=True))
    best = next(iter(likely), span.text)
    left = span.left if best.startswith(span.left) else ""
    right = span.right if best[len(left) :].endswith(span.right) else ""
    fitting = [text for text in likely if text.startswith(left) and text[len(left) :].endswith(right)]
    start -= len(span.left) - len(left)
    end += len(span.right) - len(right)
    fixes = [Fix(start, end, text.removeprefix(left).removesuffix(right), likely[text]) for text in fitting]
    return fixes[:MOST_REPLACEMENTS]


def suggestions(
    network: Checker, reader: CheckerReader, tokens: Tokens, suspects: Sequence[Suspects], marks: Marks
) -> list[list[Fix]]:
    """Give each mark's distinct fixes, best first. Their range counts in the sentences' `chars`, and is never empty."""
    bounds = Bounds.of(tokens.spans, tokens.offsets, marks.firsts, marks.ends)
    choices = _all_choices(network, suspects, marks, tokens.spans.size)
    marked_spans = bounds.marked_spans(tokens.spans.chars, reader.language)
    found = zip(marked_spans, choices, bounds.starts.tolist(), bounds.ends.tolist(), strict=True)
    return [_suggested(span, some, reader, start, end) for span, some, start, end in found]
