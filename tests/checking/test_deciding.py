"""What is shown and what is applied: thresholds by type, the user's choices, and the evidence beside the network's."""

from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Replacing

from gecforge import GecforgeError
from gecforge.checking.choices import choices_of
from gecforge.checking.corrector import Corrector
from gecforge.checking.detector import Detector
from gecforge.checking.evidence import with_second_opinion
from gecforge.checking.proposals import Answer, Fix, Proposal
from gecforge.checking.thresholds import ByType, Thresholds, combined

# Each proposal has the confidence 0.9.
RULES = [("dú", "syllable", "dữ"), ("với(?= mùa)", "preposition", "về")]
USUAL = Thresholds(ByType(0.5), ByType(0.8))
TEXT = "Đàn ong dú đã quen với mùa mưa."


@dataclass(frozen=True)
class Scripted(Replacing):
    limits: Thresholds = USUAL
    second_opinion: object = None

    @property
    def thresholds(self):
        return self.limits


def found(proposer, text=TEXT, format="text", **options):
    [findings] = Detector(proposer, choices=choices_of(proposer, **options))(text, format=format)
    return [(each.replacement, each.is_safe) for each in findings]


def test_each_type_has_its_own_thresholds():
    cautious = ByType(0.5, {"preposition": 0.95})
    assert found(Scripted(RULES)) == [("dữ", True), ("về", True)]
    assert found(Scripted(RULES, limits=Thresholds(ByType(0.5), cautious))) == [("dữ", True), ("về", False)]
    assert found(Scripted(RULES, limits=Thresholds(cautious, ByType(0.5)))) == [("dữ", True)]


def test_suggestions_are_applied_only_if_asked():
    proposer = Scripted(RULES, limits=Thresholds(ByType(0.5), ByType(0.95)))
    assert Corrector(proposer)(TEXT)[0].target == TEXT
    asked = Corrector(proposer, choices=choices_of(proposer, unsafe=True))
    assert asked(TEXT)[0].target == "Đàn ong dữ đã quen về mùa mưa."


def test_not_even_when_asked_is_a_negation_dropped():
    proposer = Scripted([("chưa ", "redundant", "")])
    text = "Chúng tôi chưa nhận được thư."
    assert Corrector(proposer, choices=choices_of(proposer, unsafe=True))(text)[0].target == text


def test_types_are_switched_on_and_off_for_the_rules_too():
    text = "Đàn ong dú đã quen với mùa mưa.Chúng tôi cũng thế."
    assert len(found(Scripted(RULES), text)) == 3
    assert found(Scripted(RULES), text, only="Syllable, preposition") == [("dữ", True), ("về", True)]
    assert found(Scripted(RULES), text, skip=["punctuation", "syllable"]) == [("về", True)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"only": "spelling"}, "'spelling' is not a type"), ({"only": "order", "skip": "order"}, "no type")],
)
def test_a_choice_that_cannot_be_meant_is_refused(options, cause):
    with pytest.raises(GecforgeError, match=cause):
        choices_of(Scripted(RULES), **options)


def test_a_rule_and_the_model_together_are_surer_than_either():
    text = "Cảm ơn bạn đã chia sẽ bài viết."
    limits = Thresholds(ByType(0.5), ByType(0.95))
    assert found(Scripted([], limits=limits), text) == [("sẻ", False)]
    assert found(Scripted([("sẽ", "syllable", "sẻ")], limits=limits), text) == [("sẻ", True)]


def test_a_pair_that_a_document_repeats_is_meant():
    article = (
        "Nuôi ong dú không khó.\n\nMật của ong dú rất quý.\n\nMỗi tổ ong dú cho một lít mật.\n\nAnh có đàn ong dú.\n"
    )
    assert found(Scripted(RULES), article) == []
    assert found(Scripted(RULES), article, "lines") == [("dữ", True)] * 4


def test_a_copied_sentence_is_no_evidence():
    sentence = "Người dân trong xã đã bắt đầu nuôi ong dú để lấy mật từ nhiều năm trước."
    assert found(Scripted(RULES), f"{sentence}\n\n" * 4) == [("dữ", True)] * 4


def test_a_second_opinion_keeps_one_mark_and_drops_another():
    likelihoods = {"dú": -13, "dữ": -0.1, "với": -0.1, "về": -9}
    asked = []

    def second_opinion(questions):
        asked.extend(questions)
        return [[Answer(1, likelihoods[version]) for version in each.versions] for each in questions]

    assert found(Scripted(RULES, second_opinion=second_opinion)) == [("dữ", True)]
    assert ["".join([each.before, each.versions[0], each.after]) for each in asked] == [TEXT, TEXT]


@given(st.floats(0.5, 1), st.lists(st.floats(-30, 0), min_size=3, max_size=3))
def test_of_two_like_fixes_the_second_opinion_puts_its_own_first(confidence, scores):
    proposal = Proposal(0, 0, 1, "syllable", confidence, [Fix(0, 1, "a", 0.4), Fix(0, 1, "b", 0.4)])
    weighed = with_second_opinion(proposal, [Answer(1, score) for score in scores], is_rewording=False)
    assert 0 < weighed.confidence < 1 and sum(fix.probability for fix in weighed.fixes) < 1
    if scores[2] > max(scores[1], -14) + 0.01:
        assert weighed.fixes[0].replacement == "b"


def test_an_ensemble_takes_the_mean_or_the_lowest_threshold_of_each_type():
    both = [Thresholds(ByType(0.2, {"order": 0.8})), Thresholds(ByType(0.4))]
    assert combined(both, by_mean=True).marks.of("order") == pytest.approx(0.6)
    assert combined(both, by_mean=False).marks == ByType(0.2, {"order": 0.4})
