"""`gecforge.Corrector`: text as typed in, and its corrections out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gecforge.checking.detector import Detector
from gecforge.checking.terms import Ignored, Terms
from gecforge.checking.typed_edits import as_typed, edits_in_place
from gecforge.checking.view import View
from gecforge.modeling.batching import equal_parts
from gecforge.modeling.devices import place
from gecforge.modeling.networks.characters.model import Model, averaged
from gecforge.modeling.networks.characters.vocabulary import LONGEST
from gecforge.modeling.phases import phase
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.zh.analysis.rewriting import across_scripts, in_script_of_texts
from gecforge.pipelines.languages.zh.cleaning.filters import is_chinese
from gecforge.pipelines.languages.zh.cleaning.sentences import split
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text, batches
from gecforge.pipelines.text.edits import corrected_texts
from gecforge.schemas.corrector import MOST_BEAM, MOST_ROUNDS
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import check_threshold
from gecforge.schemas.rows import Edit
from gecforge.storage.model_card import holds_model
from gecforge.storage.paths import PathLike

Rewrite = Callable[[Sequence[str]], list[str]]
Fluencies = Callable[[Sequence[str]], list[float]]

_DEFAULT_ROUNDS = 3
_TEXTS = 8192  # whose sentences are sorted into batches together
_STAND_IN = "X"  # for an address or code. No model changes a Latin letter.


class Round(NamedTuple):
    """The sentence at `start` of the text, after this many rounds of the fluency boost."""

    start: int
    number: int
    text: str
    fluency: float


class Correction(NamedTuple):
    """Applying `edits` to `text` gives `target`."""

    text: str
    target: str
    edits: list[Edit]  # with offsets into `text`
    rounds: list[Round]


class _Version(NamedTuple):
    """A sentence as it was typed, or after a rewriting that was accepted."""

    text: str
    fluency: float = 0.0


def _edits(before: Sequence[str], after: Sequence[str], in_place: bool) -> Iterable[list[Edit]]:
    return map(edits_in_place, before, after) if in_place else edits_between(language("zh"), before, after)


def _voted(voters: Sequence[Rewrite], only_replace: bool, sentences: Sequence[str]) -> list[str]:
    """The edits that more than half of them make. Any two such edits share a voter, so they cannot clash."""
    edits_by_voter = [_edits(sentences, voter(sentences), only_replace) for voter in voters]
    carried = []
    for ballots in zip(*edits_by_voter, strict=True):
        votes = Counter(edit for ballot in ballots for edit in ballot)
        carried.append(sorted(edit for edit, count in votes.items() if 2 * count > len(voters)))
    return corrected_texts(sentences, carried)


def _pieces(texts: Text, longest: int) -> tuple[Text, np.ndarray]:
    """The Chinese sentences, with any that has no place to cut in equal parts; and the text of each."""
    sentences, owners = split(texts)
    lengths = sentences.ends - sentences.starts
    which, starts, ends = equal_parts(lengths, -(-lengths // longest) * is_chinese(sentences))
    bases = sentences.starts[which]
    return Text(texts.chars, (bases + starts).astype(np.int32), (bases + ends).astype(np.int32)), owners[which]


def _check_options(models: Sequence[Model], threshold: float | None, beam: int | None) -> None:
    check_threshold(threshold)
    if beam is not None and not 1 <= beam <= MOST_BEAM:
        raise GecforgeError(f"beam must be from 1 to {MOST_BEAM}, not {beam}")
    if threshold is not None and not any(model.has_threshold for model in models):
        raise GecforgeError(
            "--threshold is for a tagger or a speller, and this is an encoder-decoder, which takes --beam"
        )
    if beam is not None and beam > 1 and all(model.has_threshold for model in models):
        raise GecforgeError(
            f"--beam is for an encoder-decoder, and this is a {models[0].family}, which takes --threshold"
        )


def _refuse_chinese_options(
    folder: PathLike,
    *,
    others: Sequence[PathLike] | None,
    fluency: PathLike | None,
    rounds: int | None,
    beam: int | None,
) -> None:
    """For the Vietnamese model in `folder`."""
    options = {"--with": others or None, "--fluency": fluency, "--rounds": rounds, "--beam": beam}
    if given := [name for name, value in options.items() if value is not None]:
        raise GecforgeError(f"{folder} is a Vietnamese model, and only Chinese ones take {' and '.join(given)}")


class Corrector:
    """`Corrector.load(folder)(texts)` gives a Correction for each text."""

    lang = "zh"

    def __init__(
        self,
        rewrite: Rewrite,
        fluency: Fluencies | None = None,
        rounds: int | None = None,
        *,
        longest: int = LONGEST,
        only_replaces: bool = False,
        terms: Terms | None = None,
    ) -> None:
        """`rewrite` reads sentences of up to `longest` characters. If it `only_replaces`, each keeps its length."""
        if rounds is not None and not 1 <= rounds <= MOST_ROUNDS:
            raise GecforgeError(f"rounds must be from 1 to {MOST_ROUNDS}, not {rounds}")
        if rounds is not None and fluency is None:
            raise GecforgeError("--rounds counts the rounds of --fluency, so it needs that too")
        self._rewrite = rewrite
        self._fluency = fluency
        self._rounds = rounds or _DEFAULT_ROUNDS
        self._longest = longest
        self._only_replaces = only_replaces
        self._terms = terms or Terms(self.lang)

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *others: PathLike,
        fluency: PathLike | None = None,
        rounds: int | None = None,
        threshold: float | None = None,
        beam: int | None = None,
        device: str | None = None,
        ignore: Ignored = None,
        encoding: str = "utf-8",
    ) -> "Corrector":
        """Several Chinese models make an ensemble. The keywords are the options of `gecforge correct`.

        `ignore` is a list of terms that are never changed, or a file of them, which is in UTF-8 or else in `encoding`.
        """
        if vietnamese := [path for path in (folder, *others) if holds_model(DetectorCard, path)]:
            _refuse_chinese_options(vietnamese[0], others=others, fluency=fluency, rounds=rounds, beam=beam)
            return VietnameseCorrector(Detector.load(folder, device, ignore=ignore, encoding=encoding), threshold)
        terms = Terms("zh", ignore, encoding)
        models = []
        for path in (folder, *others):
            model = Model.load(path)
            if model.card.config.reverse:
                raise GecforgeError(f"{path}: this model was trained to make errors; give it to build --backtranslate")
            place(model.network, device)
            models.append(model)
        _check_options(models, threshold, beam)
        scorer = None
        if fluency:
            from gecforge.modeling.networks.characters.fluency import Fluency  # transformers takes seconds to import

            scorer = Fluency(str(fluency), device)
        return cls.of(models, threshold=threshold, beam=beam, fluency=scorer, rounds=rounds, terms=terms)

    @classmethod
    def of(
        cls,
        models: Sequence[Model],
        *,
        threshold: float | None = None,
        beam: int | None = None,
        fluency: Fluencies | None = None,
        rounds: int | None = None,
        terms: Terms | None = None,
    ) -> "Corrector":
        """From models in memory. Those that are alike average their scores, and others vote."""
        only_replaces = all(model.family == "speller" for model in models)
        cards = [model.card for model in models]
        rewrite: Rewrite
        if len({(model.family, model.card.vocabulary, model.card.repertoire) for model in models}) == 1:
            known = set.intersection(*(set(card.scripts) for card in cards)) or cards[0].scripts
            rewrite = across_scripts(averaged(models, threshold, beam), known)
        else:
            voters = [across_scripts(averaged([model], threshold, beam), model.card.scripts) for model in models]
            rewrite = partial(_voted, voters, only_replaces)
        longest = min(model.longest for model in models)
        return cls(rewrite, fluency, rounds, longest=longest, only_replaces=only_replaces, terms=terms)

    @property
    def metric(self) -> str:
        """The one that `evaluate` uses unless another is named."""
        return "spelling" if self._only_replaces else "maxmatch"

    def __call__(self, texts: Iterable[str] | str) -> list[Correction]:
        """Texts may have any length. Whatever no edit covers comes back as typed."""
        return [correction for some in batches(texts, _TEXTS) for correction in self._corrections(some)]

    def _corrections(self, texts: Text) -> Iterable[Correction]:
        view = View(texts, _STAND_IN, self._terms)
        pieces, owners = _pieces(view.texts, max(self._longest // 2, 1))  # which leaves each room to grow
        sentences = pieces.to_strings()
        distinct = list(dict.fromkeys(sentences))
        histories = dict(zip(distinct, self._histories(distinct), strict=True))
        changed = [at for at, sentence in enumerate(sentences) if histories[sentence][-1].text != sentence]
        before = [sentences[at] for at in changed]
        after = [histories[sentence][-1].text for sentence in before]
        after = in_script_of_texts(before, after, texts, owners[changed])
        edits: list[list[Edit]] = [[] for _ in range(texts.size)]
        rounds: list[list[Round]] = [[] for _ in range(texts.size)]
        aligned = _edits(before, after, self._only_replaces)
        for at, in_sentence in zip(changed, aligned, strict=True):
            owner = owners[at]
            text_start = int(texts.starts[owner])
            found = list(as_typed(view, int(pieces.starts[at]), sentences[at], in_sentence))
            edits[owner] += [edit._replace(start=edit.start - text_start, end=edit.end - text_start) for edit in found]
            if self._fluency and found:
                start = int(view.as_typed(pieces.starts[at], pieces.ends[at])[0]) - text_start
                rounds[owner] += [
                    Round(start, number, *version) for number, version in enumerate(histories[sentences[at]])
                ]
        typed = view.typed_strings
        return map(Correction, typed, corrected_texts(typed, edits), edits, rounds)

    def _histories(self, sentences: list[str]) -> list[list[_Version]]:
        """Each sentence, and then its accepted rewritings."""
        if self._fluency is not None:
            return self._boosted(sentences, self._fluency)
        return [[_Version(old), _Version(new)] for old, new in zip(sentences, self._rewrite(sentences), strict=True)]

    def _boosted(self, sentences: list[str], fluencies: Fluencies) -> list[list[_Version]]:
        """Rewrite each sentence again for as long as that makes it more fluent."""
        histories = [[sentence] for sentence in sentences]
        scores: dict[str, float] = {}
        waiting = histories
        for number in range(1, self._rounds + 1):
            with phase(f"fluency round {number}"):
                pairs = zip(waiting, self._rewrite([history[-1] for history in waiting]), strict=True)
                changed = [(history, new) for history, new in pairs if new != history[-1] and len(new) <= self._longest]
                unscored = sorted({text for history, new in changed for text in (history[-1], new)} - scores.keys())
                scores |= zip(unscored, fluencies(unscored), strict=True)
            waiting = []
            for history, new in changed:
                if scores[new] > scores[history[-1]]:
                    history.append(new)
                    waiting.append(history)
        return [[_Version(text, scores.get(text, 0.0)) for text in history] for history in histories]


class VietnameseCorrector(Corrector):
    """Applies the suggestions that a detector is sure of."""

    lang = "vi"

    def __init__(self, detector: Detector, threshold: float | None = None) -> None:
        check_threshold(threshold)
        if not detector.model.suggests:
            raise GecforgeError(
                "this model marks errors but suggests no corrections: use it with `detect`, "
                "or train one that does, with the default config of `train detector`"
            )
        self._detector = detector
        self._only_replaces = False
        self._threshold = threshold

    def __call__(self, texts: Iterable[str] | str) -> list[Correction]:
        """Texts may have any length. Whatever no edit covers comes back as typed."""
        corrections: list[Correction] = []
        for checked in self._detector.checked(texts):
            typed = checked.view.typed_strings
            found = self._detector.spans(checked, self._threshold)
            edits = [self._detector.confident_edits(spans, self._threshold) for spans in found]
            corrections += map(Correction, typed, corrected_texts(typed, edits), edits, ([] for _ in typed))
        return corrections
