"""What a checker learns from a table of rows, beside their labels: each token's clean word, and each error's fix."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from gecforge.modeling.batching import IGNORED, Slot
from gecforge.modeling.networks.checker.corpus import are_counted
from gecforge.modeling.networks.checker.fixes import REPLACE, Bounds, MarkedSpan, fix_between
from gecforge.modeling.networks.checker.inputs import CheckerEncoded, CheckerReader
from gecforge.modeling.networks.tokens.inputs import TokenBatch
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import TokenFeatures
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.text.batch import Text, Tokens, offsets_of
from gecforge.pipelines.text.edits import edits_in

# Datasets hold whole sentences, but people also check headlines. So these shares of the rows are shown as such.
_WITHOUT_FULL_STOP = 0.08
_IN_CAPITALS = 0.025
_IN_TITLE_CASE = 0.01
_CAPITAL_LABELS = ("B-capital", "I-capital")

# The tokens whose word is guessed from the two sides. All of them would double a step's time.
_GUESSED_SHARE = 0.15
_MOST_FIXED_SHARE = 0.2  # The same for the tokens whose fix is learned. Only dense noise has more errors.
_ROOM_MULTIPLE = 64  # A CPU, too, prepares its matrix products anew for each shape.


class Window(NamedTuple):
    """Rows, with their text cut into tokens."""

    table: pa.Table
    texts: Text
    tokens: Tokens
    labels: np.ndarray


class CheckerTargets(NamedTuple):
    """What a checker learns beside the labels. Places are counted through all rows, and padding is IGNORED."""

    candidates: torch.Tensor  # [sentence, token]: the rank of the right candidate, or 0 if the typed word is right
    guessed_at: torch.Tensor
    guessed_words: torch.Tensor
    span_firsts: torch.Tensor
    span_lasts: torch.Tensor
    fixes: torch.Tensor
    phrases: torch.Tensor


class _Fixes(NamedTuple):
    """The fix of each error, at its first token. Elsewhere, and where no fix gives the clean text, it is IGNORED."""

    fixes: np.ndarray
    phrases: np.ndarray
    lengths: np.ndarray  # in tokens


def _rounded_up(count: int) -> int:
    return -(-max(count, 1) // _ROOM_MULTIPLE) * _ROOM_MULTIPLE


def _filled_up(values: np.ndarray, room: int, fill: int) -> np.ndarray:
    return np.append(values, np.full(room - len(values), fill))


@dataclass(frozen=True, kw_only=True)
class CheckerExamples(CheckerEncoded):
    """Encoded sentences with their training targets. Each array has a value for each token."""

    clean_words: np.ndarray
    clean_candidates: np.ndarray
    draws: np.ndarray  # The tokens with the lowest are guessed.
    fixes: _Fixes

    def batch(self, slot: Slot, *, is_padded: bool, labels: np.ndarray | None = None) -> TokenBatch:
        """List the targets' places on the host, since a device that looked for them would have to report how many."""
        places, is_token = self.places(slot)
        tokens = places.ravel()
        clean_words = np.where(is_token.ravel(), self.clean_words[tokens], IGNORED)
        guessed_at = np.argsort(self.draws[tokens] + (clean_words == IGNORED))
        guessed_at = guessed_at[: _rounded_up(int(_GUESSED_SHARE * len(tokens)))]

        firsts = np.flatnonzero(is_token.ravel() & (self.fixes.fixes[tokens] != IGNORED))
        lasts = np.minimum(firsts + self.fixes.lengths[tokens[firsts]], len(tokens)) - 1
        room = _rounded_up(len(firsts))
        arrays = (
            np.where(is_token, self.clean_candidates[places], IGNORED),
            guessed_at,
            clean_words[guessed_at],
            _filled_up(firsts, room, 0),
            _filled_up(lasts, room, 0),
            _filled_up(self.fixes.fixes[tokens[firsts]], room, IGNORED),
            _filled_up(self.fixes.phrases[tokens[firsts]], room, IGNORED),
        )
        targets = CheckerTargets(*map(torch.from_numpy, arrays))
        return super().batch(slot, is_padded=is_padded, labels=labels)._replace(targets=targets)


def _fix_for(span: MarkedSpan, wanted: str) -> tuple[int, str]:
    """Where a word has lost its capital too, as in "ko" for "Không", the word is what can be learned."""
    return fix_between(span, wanted) or fix_between(span, wanted.lower()) or (IGNORED, "")


def wanted_fixes(window: Window, outputs: list[str], language: TokenFeatures) -> _Fixes:
    """Find the fixes that do what the edits do. `outputs` spells the phrases that a fix can write."""
    spans, offsets = window.tokens
    edits = edits_in(window.table["edits"].combine_chunks())
    edit_starts, edit_ends = edits.within(window.texts.starts)
    # An edit labels the first token that ends after its start, or else the sentence's last.
    firsts = np.minimum(np.searchsorted(spans.ends, edit_starts, side="right"), offsets[edits.rows + 1] - 1)
    ends = span_ends(window.labels, offsets)[firsts]
    bounds = Bounds.of(spans, offsets, firsts, np.maximum(ends, firsts + 1))
    is_usable = (ends > 0) & (bounds.outer_starts <= edit_starts) & (edit_ends <= bounds.outer_ends)
    is_usable &= (edit_starts < edit_ends) | ~np.isin(firsts, firsts[edit_starts < edit_ends])  # as with the labels
    befores = Text(spans.chars, np.minimum(bounds.outer_starts, edit_starts), edit_starts).to_strings()
    afters = Text(spans.chars, edit_ends, np.maximum(bounds.outer_ends, edit_ends)).to_strings()
    wanted = map("".join, zip(befores, edits.replacements.to_strings(), afters, strict=True))
    found = list(map(_fix_for, bounds.marked_spans(spans.chars, language), wanted))

    ids = {phrase: number for number, phrase in enumerate(outputs) if phrase}
    fixes = _Fixes(*np.full((3, spans.size), IGNORED))
    at = firsts[is_usable]
    fixes.fixes[at] = np.array([fix for fix, _ in found], np.int64)[is_usable]
    fixes.phrases[at] = np.array([ids.get(phrase, IGNORED) for _, phrase in found], np.int64)[is_usable]
    fixes.lengths[at] = (ends - firsts)[is_usable]
    return fixes


def _without_some_full_stops(window: Window, shuffler: np.random.Generator) -> Window:
    spans, offsets = window.tokens
    lengths = np.diff(offsets)
    rows = np.flatnonzero((shuffler.random(len(lengths)) < _WITHOUT_FULL_STOP) & (lengths > 1))
    lasts = offsets[rows + 1] - 1
    is_dropped = (spans.chars[spans.starts[lasts]] == ord(".")) & (window.labels[lasts] == 0)
    lengths[rows[is_dropped]] -= 1
    kept = np.delete(np.arange(spans.size), lasts[is_dropped])
    return window._replace(tokens=Tokens(spans.take(kept), offsets_of(lengths)), labels=window.labels[kept])


def _with_some_in_capitals(
    window: Window, names: list[str], language: TokenFeatures, shuffler: np.random.Generator
) -> Window:
    """Put some rows in capitals or in title case. Such a row has no errors of case."""
    spans, offsets = window.tokens
    draws = np.repeat(shuffler.random(len(offsets) - 1), np.diff(offsets))
    letters = np.where(draws < _IN_CAPITALS, spans.ends - spans.starts, draws < _IN_CAPITALS + _IN_TITLE_CASE)
    raised = language.capitalised(spans, letters)
    is_lost = (letters > 0) & np.isin(names, _CAPITAL_LABELS)[window.labels]
    return window._replace(tokens=Tokens(raised, offsets), labels=window.labels * ~is_lost)


def checker_examples(
    reader: CheckerReader, rows: Rows, window: Window, shuffler: np.random.Generator
) -> tuple[CheckerExamples, np.ndarray]:
    """Encode a window of `rows` for training, and give each token's label too."""
    window = _without_some_full_stops(window, shuffler)
    fixes = wanted_fixes(window, reader.outputs, reader.language)
    window = _with_some_in_capitals(window, rows.labels, reader.language, shuffler)
    is_right = window.labels == 0
    fixes.fixes[is_right] = IGNORED

    targets = Text.from_arrow(window.table["target"])
    counted = targets._replace(ends=np.where(are_counted(targets, rows), targets.ends, targets.starts))
    encoded = reader.read(window.tokens, reader.word_stream(reader.language.tokenize(counted)))

    is_replaced = (fixes.fixes == REPLACE) & (fixes.lengths == 1)
    clean_words = np.where(is_right, encoded.words[encoded.distinct], np.where(is_replaced, fixes.phrases, IGNORED))
    is_clean_candidate = encoded.inputs["candidates"] == clean_words[:, None]
    ranks = np.where(is_clean_candidate.any(axis=1), 1 + is_clean_candidate.argmax(axis=1), IGNORED)
    draws = shuffler.random(len(is_right))
    fixed_share = np.count_nonzero(fixes.fixes != IGNORED) / max(len(draws), 1)
    fixes.fixes[draws * fixed_share > _MOST_FIXED_SHARE] = IGNORED
    examples = CheckerExamples(
        **vars(encoded),
        clean_words=clean_words,
        clean_candidates=np.where(is_right, 0, ranks),
        draws=draws,
        fixes=fixes,
    )
    return examples, window.labels
