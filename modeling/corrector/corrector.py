"""`gecforge.Corrector`: text as typed in, and its corrections out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gecforge.modeling.corrector.model import Model, averaged
from gecforge.modeling.corrector.vocabulary import LONGEST
from gecforge.modeling.weights import place
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.cleaning.filters import is_chinese
from gecforge.pipelines.languages.zh.cleaning.sentences import split
from gecforge.pipelines.text.alignment import corrected, edits_between
from gecforge.pipelines.text.batch import Text, batches
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import Edit
from gecforge.storage.paths import PathLike

Rewrite = Callable[[Sequence[str]], list[str]]
MOST_ROUNDS, _TEXTS = 10, 2048


class Round(NamedTuple):
    """The sentence at `start` of the text, after this many rounds of the fluency boost."""

    start: int
    number: int
    text: str
    fluency: float


class Correction(NamedTuple):
    text: str
    target: str
    edits: list[Edit]  # with offsets into `text`
    rounds: list[Round]


def _voted(voters: Sequence[Rewrite], sentences: Sequence[str]) -> list[str]:
    """The edits that more than half of them make. Any two such edits share a voter, so they cannot clash."""
    ballots = zip(*(edits_between(language("zh"), sentences, voter(sentences)) for voter in voters), strict=True)
    counted = (Counter(edit for edits in ballot for edit in edits) for ballot in ballots)
    carried = (sorted(edit for edit, votes in own.items() if 2 * votes > len(voters)) for own in counted)
    return list(map(corrected, sentences, carried))


def _pieces(texts: Text) -> tuple[Text, np.ndarray]:
    """The Chinese sentences, with any that has no place to cut in equal parts; and the text of each."""
    sentences, owners = split(texts)
    lengths = (sentences.ends - sentences.starts).astype(np.int64)
    parts = -(-lengths // (LONGEST // 2)) * is_chinese(sentences)
    which = np.repeat(np.arange(len(parts)), parts)
    number = np.arange(len(which)) - (parts.cumsum() - parts)[which]
    starts, ends = (sentences.starts[which] + lengths[which] * (number + side) // parts[which] for side in (0, 1))
    return Text(texts.chars, starts.astype(np.int32), ends.astype(np.int32)), owners[which]


class Corrector:
    """`Corrector.load(folder)(texts)` gives a Correction for each text."""

    def __init__(
        self, rewrite: Rewrite, fluency: Callable[[Sequence[str]], list[float]] | None = None, rounds: int = 3
    ) -> None:
        if not 1 <= rounds <= MOST_ROUNDS:
            raise GecforgeError(f"rounds must be from 1 to {MOST_ROUNDS}, not {rounds}")
        self._rewrite, self._fluency, self._rounds = rewrite, fluency, rounds

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *others: PathLike,
        fluency: PathLike | None = None,
        rounds: int = 3,
        threshold: float | None = None,
        beam: int | None = None,
        device: str | None = None,
    ) -> "Corrector":
        """Several folders make an ensemble. The keywords are the options of `gecforge correct`."""
        models, scorer = [Model.load(own) for own in (folder, *others)], None
        for own, model in zip((folder, *others), models, strict=True):
            if model.card.config.reverse:
                raise GecforgeError(f"{own}: this model was trained to make errors; give it to build --backtranslate")
            place(model.network, device)
        if fluency:
            from gecforge.modeling.corrector.fluency import Fluency

            scorer = Fluency(str(fluency), device)
        if len({(type(model.network), model.card.vocabulary) for model in models}) == 1:
            return cls(averaged(models, threshold, beam), scorer, rounds)
        return cls(partial(_voted, [averaged([model], threshold, beam) for model in models]), scorer, rounds)

    def _histories(self, sentences: list[str]) -> list[list[tuple[str, float]]]:
        """Each sentence and its accepted rewritings, with their fluency where it was asked for."""
        if self._fluency is None:
            return [[(own, 0.0), (new, 0.0)] for own, new in zip(sentences, self._rewrite(sentences), strict=True)]
        histories, scores = [[own] for own in sentences], dict[str, float]()
        waiting = histories
        for _ in range(self._rounds):
            rewritten = zip(waiting, self._rewrite([history[-1] for history in waiting]), strict=True)
            changed = [(history, new) for history, new in rewritten if new != history[-1] and len(new) <= LONGEST]
            unscored = sorted({own for history, new in changed for own in (history[-1], new)} - scores.keys())
            scores |= zip(unscored, self._fluency(unscored), strict=True)
            risen = [(history, new) for history, new in changed if scores[new] > scores[history[-1]]]
            for history, new in risen:
                history.append(new)
            waiting = [history for history, _ in risen]
        return [[(own, scores.get(own, 0.0)) for own in history] for history in histories]

    def __call__(self, texts: Iterable[str] | str) -> list[Correction]:
        """Texts may have any length. Whatever no edit covers comes back as typed."""
        corrections: list[Correction] = []
        for batch in batches(texts, _TEXTS):
            (pieces, owners), typed = _pieces(batch), batch.to_strings()
            sentences = pieces.to_strings()
            distinct = list(dict.fromkeys(sentences))
            histories = dict(zip(distinct, self._histories(distinct), strict=True))
            found = edits_between(language("zh"), sentences, [histories[own][-1][0] for own in sentences])
            edits, rounds = [list[Edit]() for _ in typed], [list[Round]() for _ in typed]
            bases = (pieces.starts - batch.starts[owners]).tolist()
            for sentence, own, owner, base in zip(sentences, found, owners.tolist(), bases, strict=True):
                edits[owner] += [edit._replace(start=base + edit.start, end=base + edit.end) for edit in own]
                if self._fluency and own:
                    rounds[owner] += [Round(base, at, *state) for at, state in enumerate(histories[sentence])]
            corrections += map(Correction, typed, map(corrected, typed, edits), edits, rounds)
        return corrections
