"""Put models that rewrite sentences together: by their mean scores, by vote, and with a fluency boost."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from gecforge.checking.findings import Round
from gecforge.checking.proposals import Fix
from gecforge.checking.thresholds import combined
from gecforge.modeling.networks.characters.proposing import RewritingProposer, edits_of
from gecforge.modeling.networks.characters.rewriting import Rewrite, Rewriting
from gecforge.modeling.phases import phase
from gecforge.pipelines.languages.protocol import scripts_of
from gecforge.pipelines.text.edits import corrected_texts
from gecforge.schemas.exceptions import GecforgeError

if TYPE_CHECKING:
    from gecforge.modeling.networks.characters.model import CharacterModel

Fluencies = Callable[[Sequence[str]], list[float]]

DEFAULT_ROUNDS = 3


def _averaged(
    models: Sequence["CharacterModel"], threshold: float | None, beam: int | None, sentences: Sequence[str]
) -> list[Rewriting]:
    """Rewrite by the mean scores of models that are alike, in a script that they know."""
    first = models[0]
    rewrite = first.REWRITER(models, threshold, beam).rewritings
    scripts = scripts_of(first.card.lang)
    if not scripts:
        return rewrite(sentences)
    known = set.intersection(*(set(model.card.scripts) for model in models)) or first.card.scripts
    # Scripts are converted character for character, so the places of the changes stay.
    readable = scripts.readable_in(known, sentences)
    rewritings = rewrite(readable)
    texts = scripts.written_back(sentences, readable, [rewriting.text for rewriting in rewritings])
    return [rewriting._replace(text=text) for rewriting, text in zip(rewritings, texts, strict=True)]


def _voted(voters: Sequence[Rewrite], lang: str, only_replace: bool, sentences: Sequence[str]) -> list[Rewriting]:
    """Make the edits that more than half of them make. Any two such edits share a voter, so they cannot clash."""
    by_voter = [voter(sentences) for voter in voters]
    ballots = [edits_of(lang, sentences, [each.text for each in rewritings], only_replace) for rewritings in by_voter]
    carried = []
    for edits_by_voter in zip(*ballots, strict=True):
        votes = Counter(edit for edits in edits_by_voter for edit in edits)
        carried.append(sorted(edit for edit, count in votes.items() if 2 * count > len(voters)))
    changes: list[list[Fix]] = [[] for _ in sentences]
    for rewritings in by_voter:
        for of_sentence, rewriting in zip(changes, rewritings, strict=True):
            of_sentence += rewriting.changes
    return list(map(Rewriting, corrected_texts(sentences, carried), changes))


def boosted(
    rewrite: Rewrite, fluencies: Fluencies, rounds: int, longest: int, sentences: Sequence[str]
) -> list[Rewriting]:
    """Rewrite each sentence again for as long as that makes it more fluent."""
    results = list(map(Rewriting, sentences))
    versions = [[sentence] for sentence in sentences]
    scores: dict[str, float] = {}
    waiting = list(range(len(sentences)))
    for number in range(1, rounds + 1):
        with phase(f"fluency round {number}"):
            pairs = zip(waiting, rewrite([results[row].text for row in waiting]), strict=True)
            changed = {row: new for row, new in pairs if new.text != results[row].text and len(new.text) <= longest}
            texts = {text for row, new in changed.items() for text in (results[row].text, new.text)}
            unscored = sorted(texts - scores.keys())
            scores |= zip(unscored, fluencies(unscored), strict=True)
        waiting = [row for row, new in changed.items() if scores[new.text] > scores[results[row].text]]
        for row in waiting:
            results[row] = results[row].then(sentences[row], changed[row])
            versions[row].append(results[row].text)
    return [
        result._replace(rounds=[Round(number, text, scores.get(text, 0.0)) for number, text in enumerate(texts)])
        for result, texts in zip(results, versions, strict=True)
    ]


def ensemble(
    models: Sequence["CharacterModel"],
    *,
    beam: int | None = None,
    fluency: Fluencies | None = None,
    rounds: int | None = None,
) -> RewritingProposer:
    """Models that are alike average their scores, and others vote. One model is an ensemble too."""
    lang = models[0].card.lang
    only_replace = all(model.only_replaces for model in models)
    longest = min(model.longest for model in models)
    are_alike = len({(type(model), model.card.vocabulary, model.card.repertoire) for model in models}) == 1
    thresholds = [model.thresholds for model in models if model.has_threshold]

    def rewrite_at(threshold: float | None) -> Rewrite:
        if threshold is not None and not thresholds:
            raise GecforgeError(
                "--threshold is for a tagger or a speller, and this is an encoder-decoder, which takes --beam"
            )
        groups = [models] if are_alike else [[model] for model in models]
        voters = [partial(_averaged, group, threshold, beam) for group in groups]
        rewrite = voters[0] if are_alike else partial(_voted, voters, lang, only_replace)
        return partial(boosted, rewrite, fluency, rounds or DEFAULT_ROUNDS, longest) if fluency else rewrite

    together = combined(thresholds, by_mean=are_alike) if thresholds else None
    return RewritingProposer(lang, rewrite_at, longest, only_replace, together)
