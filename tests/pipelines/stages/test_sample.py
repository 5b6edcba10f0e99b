"""Choosing rows from made-up candidates, whose errors are known."""

import numpy as np
import pyarrow as pa
import pytest
from conftest import SENTENCES, recipe

from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.stages import sample
from gecforge.pipelines.stages.strata import Mix, strata_of
from gecforge.pipelines.text.batch import Text

CANDIDATES = 400_000


class Corpus:
    """Each candidate has one error, of three types in the given shares, and three in ten are clean."""

    def __init__(self, natural, asked):
        random = np.random.default_rng(0)
        self.types = random.choice(3, CANDIDATES, p=natural)
        self.is_clean = random.random(CANDIDATES) < 0.3
        self.priorities = sample.priorities_of(np.arange(CANDIDATES), 1, 0)
        self.strata = strata_of(self.types, np.arange(CANDIDATES + 1), self.is_clean)
        self.mix = Mix(np.array(asked), np.array([0, 1.0]), 0.3)

    def surveyed(self, survey, parts):
        table = sample.undrawn_candidates(self.priorities, survey.horizon)
        if survey.is_drawn:
            table = table.set_column(1, "stratum", pa.array(self.strata[table["candidate"].to_numpy()]))
        rows = table.num_rows // parts + 1
        return [table.slice(part * rows, rows) for part in range(parts)]

    def chosen(self, size, parts=3):
        request = sample.Request(size, CANDIDATES, self.mix)
        self.survey = sample.survey_after(self.surveyed(sample.Survey(request.pilot_horizon, True), parts), request, 1)
        return np.concatenate(sample.choose(lambda: self.surveyed(self.survey, parts), request, self.survey))


@pytest.mark.parametrize("natural", [[0.2, 0.3, 0.5], [0.08, 0.3, 0.62]])
def test_every_size_has_the_mix_and_is_part_of_the_next(natural):
    corpus = Corpus(natural, [0.2, 0.3, 0.5])
    smaller = set()
    for size in (1, 200, 3000, 19_000, 21_000, 60_000):
        chosen = corpus.chosen(size)
        assert len(set(chosen)) == size and smaller < set(chosen)
        smaller = set(chosen)
        if size > 1:
            assert np.bincount(corpus.types[chosen]) / size == pytest.approx([0.2, 0.3, 0.5], abs=0.011)
            assert corpus.is_clean[chosen].mean() == pytest.approx(0.3, abs=0.011)
    assert (corpus.chosen(60_000, parts=7) == chosen).all()


def test_errors_are_drawn_only_as_far_as_the_mix_needs():
    plentiful = Corpus([0.2, 0.3, 0.5], [0.2, 0.3, 0.5])
    plentiful.chosen(100_000)
    assert not plentiful.survey.is_drawn
    scarce = Corpus([0.1, 0.3, 0.6], [0.2, 0.3, 0.5])
    scarce.chosen(30_000)
    assert scarce.survey.is_drawn and 60_000 < scarce.survey.horizon * CANDIDATES < 150_000


@pytest.mark.parametrize("rarest", [0.001, 0])
def test_when_a_type_runs_out_the_others_make_up_the_size(rarest):
    corpus = Corpus([rarest, 0.5, 0.5 - rarest], [0.2, 0.3, 0.5])
    chosen = corpus.chosen(50_000)
    assert len(chosen) == 50_000 and (corpus.types[chosen] == 0).sum() == (corpus.types == 0).sum()


def test_drawn_candidates_have_the_strata_of_their_rows():
    wrong = recipe(clean=0, variants=2)
    injector = Injector(wrong, 1)
    priorities = sample.priorities_of(Text.of(SENTENCES).hashes(), 2, 1)
    sentences = pa.chunked_array([SENTENCES]).take(sample.sentences_within(priorities, 0.3))
    found = sample.drawn_candidates(sentences, priorities, 0.3, injector, Mix.of(wrong, "train"))
    strata = [
        strata_of(injector.layout.types[variant.edits.rules], variant.edits.offsets, variant.is_clean)
        for variant in injector.variants(Text.of(SENTENCES), 0)
    ]
    assert found["stratum"].to_pylist() == np.transpose(strata)[priorities < 0.3].tolist()
