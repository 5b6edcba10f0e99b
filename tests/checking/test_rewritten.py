"""The path around a model that rewrites whole sentences."""

from functools import partial

import pytest

import gecforge
from gecforge.checking.proposals import Fix
from gecforge.checking.terms import Terms
from gecforge.modeling.ensembles import boosted
from gecforge.modeling.networks.characters.proposing import RewritingProposer
from gecforge.modeling.networks.characters.rewriting import Rewriting


def rewriting(*changes, only_replaces=False):
    def rewrite(sentences):
        for wrong, right in changes:
            sentences = [sentence.replace(wrong, right) for sentence in sentences]
        return list(map(Rewriting, sentences))

    return RewritingProposer("zh", lambda _: rewrite, only_replaces=only_replaces)


def test_edits_pass_over_markup_and_addresses():
    typed = '<p title="公圆">我们去<b>公圆</b>，见https://a.cn/公圆。他跑<i>很快</i>，`公圆`很大，#公圆#。</p>'
    [found] = gecforge.Corrector(rewriting(("圆", "园"), ("跑很", "跑得很"), ("X很", "X得很")))(typed)
    assert found.target == typed.replace("<b>公圆", "<b>公园").replace("跑", "跑得")


def test_a_listed_term_stays_and_the_typo_beside_it_is_mended():
    proposer = rewriting(("圆", "园"), ("完", "玩"), ("方公", "方的公"))
    [found] = gecforge.Corrector(proposer, Terms("zh", ["方公圆"]))("我去方公圆完，他去公圆。")
    assert found.target == "我去方公圆玩，他去公园。"


def test_a_line_that_shows_no_script_is_mended_in_that_of_the_lines_around_it():
    typed = ["很大的影想", "", "這是報導。", "他有很大的影想。", "这些报道都说明了问题。", "他有很大的影想。"]
    [found] = gecforge.Corrector(rewriting(("影想", "影响")))("\n".join(typed))
    assert [edit.replacement for edit in found.edits] == ["響", "響", "响"]
    alone = gecforge.Corrector(rewriting(("我蒙", "我们")))(["我蒙去。天氣很熱。", "我蒙去。天气很热。", "我蒙去。"])
    assert [found.target for found in alone] == ["我們去。天氣很熱。", "我们去。天气很热。", "我们去。"]


def test_a_model_that_only_replaces_gets_no_insertions():
    [found] = gecforge.Corrector(rewriting(("他在在家里", "他在家里呆"), only_replaces=True))("今天他在在家里。")
    assert [(edit.start, edit.end, edit.replacement) for edit in found.edits] == [(4, 7, "家里呆")]


def test_a_line_without_stops_is_read_to_its_end():
    seen = []

    def rewrite(sentences):
        seen.extend(sentences)
        return [Rewriting(sentence.replace("圆", "园")) for sentence in sentences]

    [found] = gecforge.Corrector(RewritingProposer("zh", lambda _: rewrite))("今天天气很好" * 5000 + "公圆")
    assert [(edit.start, edit.replacement) for edit in found.edits] == [(30_001, "园")]
    assert max(map(len, seen)) <= 250


@pytest.mark.parametrize(("rounds", "target"), [(10, "我丙。我丁。"), (1, "我乙。我丁。")])
def test_rounds_go_on_only_while_fluency_rises(rounds, target):
    fluency = {"我甲。": 0.1, "我乙。": 0.2, "我丙。": 0.3, "我丁。": 0.25}
    following = dict(zip(fluency, [*list(fluency)[1:], "我甲。"], strict=True))

    def rewrite(texts):
        return [Rewriting(following[text]) for text in texts]

    boost = partial(boosted, rewrite, lambda texts: [fluency[text] for text in texts], rounds, 250)
    [found] = gecforge.Corrector(RewritingProposer("zh", lambda _: boost))("我甲。我丁。")
    assert found.target == target
    assert found.rounds == [(0, "我甲。", 0.1), (1, "我乙。", 0.2), (2, "我丙。", 0.3)][: rounds + 1]


def test_each_edit_has_the_confidence_of_the_round_that_made_it():
    typed = "他跑很快，我们去公圆玩。"
    first = Rewriting("他跑得很快，我们去公圆玩。", [Fix(2, 2, "得", 0.6)])
    both = first.then(typed, Rewriting("他跑得很快，我们去公园玩。", [Fix(10, 11, "园", 0.8)]))
    [findings] = gecforge.Detector(RewritingProposer("zh", lambda _: lambda _: [both]))(typed)
    assert list(map(tuple, findings)) == [(2, 2, "missing", 0.6), (9, 10, "selection", 0.8)]
