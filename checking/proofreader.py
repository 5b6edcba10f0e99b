"""The one path from a document to its findings, which every model and every front end takes.

document   a parser gives the prose, passage by passage      documents/
protect    addresses, code and listed terms are set aside    view.py
split      the language cuts the rest into sentences         languages/<code>/checking.py
propose    rules and the model give scored errors and fixes  plain_rules.py, proposals.py
decide     limits, more evidence, thresholds, and style      deciding.py
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice, tee
from typing import Any, NamedTuple

import numpy as np

from gecforge.checking.choices import Choices
from gecforge.checking.deciding import Policy, Sited
from gecforge.checking.documents.document import Document, Origin
from gecforge.checking.documents.formats import parser_of_strings
from gecforge.checking.documents.passages import Passage
from gecforge.checking.findings import Finding
from gecforge.checking.plain_rules import RuleProposals, rule_proposals
from gecforge.checking.proposals import Proposal, Proposer
from gecforge.checking.sites import Site
from gecforge.checking.surroundings import Surroundings
from gecforge.checking.terms import Terms
from gecforge.checking.view import View
from gecforge.pipelines.languages.checking import checking_of
from gecforge.pipelines.text.batch import Text, batches
from gecforge.pipelines.text.prefetching import results_ahead
from gecforge.schemas.model import check_threshold

_PASSAGES = 8192  # whose sentences are sorted into a network's batches together
_CHARACTERS = 1 << 21  # and at most about so many
_log = logging.getLogger("gecforge")


class Checked(NamedTuple):
    """A document and its findings, whose offsets count in its source."""

    document: Document
    findings: list[Finding]
    surroundings: Surroundings

    def warn(self) -> None:
        """Tell the user what was not checked, or not changed."""
        for note in self.document.notes:
            _log.warning(f"{self.document.origin.name}: {note}")


class _Place(NamedTuple):
    """One passage of a document."""

    surroundings: Surroundings
    number: int
    passage: Passage


class _Batch(NamedTuple):
    """Some passages, as far as they get without the network."""

    places: list[_Place]
    view: View
    sentences: Text
    owners: np.ndarray  # the passage of each sentence
    is_foreign: np.ndarray  # whether each is read only for the sake of some words in it
    with_unread: list[int]  # the passages that have a sentence in another language
    prepared: Any
    by_rules: RuleProposals

    def sited(self, proposal: Proposal) -> Sited:
        owner = self.owners.item(proposal.sentence)
        surroundings, number, passage = self.places[owner]
        bounds = self.sentences.starts.item(proposal.sentence), self.sentences.ends.item(proposal.sentence)
        site = Site(self.view, owner, passage, *bounds, self.is_foreign.item(proposal.sentence))
        return Sited(proposal, site, surroundings, number)


def _batches_of(documents: Iterable[Surroundings]) -> Iterator[list[_Place]]:
    places: list[_Place] = []
    length = 0
    for surroundings in documents:
        for number, passage in enumerate(surroundings.document.passages):
            places.append(_Place(surroundings, number, passage))
            length += len(passage.text)
            if len(places) == _PASSAGES or length >= _CHARACTERS:
                yield places
                places = []
                length = 0
    if places:
        yield places


class Proofreader:
    """Takes documents down the path. With `are_sentences`, each passage is one whole sentence, as in a dataset."""

    def __init__(
        self,
        proposer: Proposer,
        terms: Terms | None = None,
        choices: Choices | None = None,
        *,
        are_sentences: bool = False,
    ) -> None:
        self.proposer = proposer
        self.terms = terms or Terms(proposer.lang)
        self.choices = choices or Choices()
        self._language = checking_of(proposer.lang)
        self._are_sentences = are_sentences
        self._policy = Policy(proposer, self.choices, are_sentences)
        self.origin = Origin(line_joint=self._language.LINE_JOINT, abbreviations=self._language.ABBREVIATIONS)

    def with_threshold(self, threshold: float | None) -> "Proofreader":
        """Give the same, with this threshold in place of the model's own."""
        if threshold is None:
            return self
        check_threshold(threshold)
        proposer = self.proposer.with_threshold(threshold)
        return Proofreader(proposer, self.terms, self.choices, are_sentences=self._are_sentences)

    def __call__(self, texts: Iterable[str] | str, format: str = "text") -> list[list[Finding]]:
        """Give the findings of each text."""
        return [checked.findings for checked in self.check_texts(texts, format)]

    def check_texts(self, texts: Iterable[str] | str, format: str = "text") -> Iterator[Checked]:
        """Check a caller's strings, each as a document of its own."""
        parser = parser_of_strings("lines" if self._are_sentences else format)
        strings = chain.from_iterable(some.to_strings() for some in batches(texts, _PASSAGES))
        for checked in self.check(parser(text, self.origin) for text in strings):
            checked.warn()
            yield checked

    def check(self, documents: Iterable[Document]) -> Iterator[Checked]:
        """Check documents, however many and however long. Their passages are batched together."""
        waiting, ahead = tee(map(Surroundings, documents))
        jobs = (partial(self._prepare, places) for places in _batches_of(ahead))
        with closing(results_ahead(jobs, depth=1)) as all_batches:
            by_passage = chain.from_iterable(map(self._findings, all_batches))
            for surroundings in waiting:
                document = surroundings.document
                found = list(islice(by_passage, len(document.passages)))
                yield Checked(document, document.placed(found) if any(found) else [], surroundings)

    def _prepare(self, places: list[_Place]) -> _Batch:
        view = View([place.passage.text for place in places], self._language.STAND_IN, self.terms)
        if self._are_sentences:
            sentences, owners = view.texts, np.arange(len(places))
        else:
            sentences, owners = self._language.sentences_of(view.texts)
        is_readable = self._language.is_readable_noise if self.proposer.reads_noise else self._language.is_readable
        is_foreign = ~is_readable(sentences)
        is_read = ~is_foreign
        if self._language.OWN_LETTER and is_foreign.any():
            foreign = sentences.take(is_foreign).to_strings()
            is_read[is_foreign] = [self._language.OWN_LETTER.search(sentence) is not None for sentence in foreign]
        sentences = sentences.take(is_read)
        with_unread = np.unique(owners[~is_read]).tolist()
        prepared = self.proposer.prepare(sentences)
        by_rules = rule_proposals(self.proposer, view.texts, sentences) if self.choices.plain_rules else RuleProposals()
        return _Batch(places, view, sentences, owners[is_read], is_foreign[is_read], with_unread, prepared, by_rules)

    def _findings(self, batch: _Batch) -> list[list[Finding]]:
        """Give those of each passage."""
        for owner in batch.with_unread:
            batch.places[owner].surroundings.has_unread = True
            self._note_misencoding(batch.places[owner])
        proposals = batch.by_rules.before(self.proposer.propose(batch.prepared))
        found = self._policy.findings(list(map(batch.sited, proposals)))
        return [found.get(owner, []) for owner in range(len(batch.places))]

    def _note_misencoding(self, place: _Place) -> None:
        """Once for each document is enough."""
        document = place.surroundings.document
        cause = self._language.misencoding(place.passage.text)
        if cause and not any(note.endswith(cause) for note in document.notes):
            line = document.line_at(place.passage.runs[0].start)
            document.notes.append(f"line {line}, and any like it, was not checked: {cause}")
