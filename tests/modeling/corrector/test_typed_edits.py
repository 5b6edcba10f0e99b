import gecforge
from gecforge.checking.lines import Lines
from gecforge.checking.markup import OpenBlocks
from gecforge.checking.terms import Terms


def rewriting(*changes):
    def rewrite(sentences):
        for wrong, right in changes:
            sentences = [sentence.replace(wrong, right) for sentence in sentences]
        return sentences

    return rewrite


def test_edits_pass_over_markup_and_addresses():
    typed = '<p title="公圆">我们去<b>公圆</b>，见https://a.cn/公圆。他跑<i>很快</i>，`公圆`很大，#公圆#。</p>'
    [found] = gecforge.Corrector(rewriting(("圆", "园"), ("跑很", "跑得很"), ("X很", "X得很")))(typed)
    assert found.target == typed.replace("<b>公圆", "<b>公园").replace("跑", "跑得")


def test_a_listed_term_stays_and_the_typo_beside_it_is_mended():
    rewrite = rewriting(("圆", "园"), ("完", "玩"), ("方公", "方的公"))
    [found] = gecforge.Corrector(rewrite, terms=Terms("zh", ["方公圆"]))("我去方公圆完，他去公圆。")
    assert found.target == "我去方公圆玩，他去公园。"


def test_a_line_that_shows_no_script_is_mended_in_that_of_the_lines_around_it():
    typed = ["很大的影想", "", "這是報導。", "他有很大的影想。", "这是报道。", "他有很大的影想。"]
    lines = Lines(typed, OpenBlocks(), "zh")
    found = gecforge.Corrector(rewriting(("影想", "影响")))(lines.texts)
    edits = lines.by_line([correction.edits for correction in found])
    assert [[edit[:3] for edit in of_line] for of_line in edits] == [
        *([(4, 5, "響")], [], []),
        *([(6, 7, "響")], [], [(6, 7, "响")]),
    ]


def test_a_model_that_only_replaces_gets_no_insertions():
    [found] = gecforge.Corrector(rewriting(("他在在家里", "他在家里呆")), only_replaces=True)("今天他在在家里。")
    assert [edit[:3] for edit in found.edits] == [(4, 7, "家里呆")]
