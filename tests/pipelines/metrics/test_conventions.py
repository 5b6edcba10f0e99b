"""A score says when another convention of writing explains it."""

import pytest

import gecforge
from gecforge.cli.scores import print_scores

CHINESE = [
    ("你好，我门明天见面吗？", "你好，我们明天见面吗？"),
    ("他说：“这个问提很难！”", "他说：“这个问题很难！”"),
    ("天气很好，我们去公圆学习。", "天气很好，我们去公园学习。"),
    ("谢谢你，“老师”已经来了。", "谢谢你，“老师”已经来了。"),
]
VIETNAMESE = [
    (
        "Anh ấy nói “xin chào” với chúng tôi ở nhà máy sản suất.",
        "Anh ấy nói “xin chào” với chúng tôi ở nhà máy sản xuất.",
    ),
    ("Bác sĩ ở Hà Nội chuẩn đoán rất nhanh.", "Bác sĩ ở Hà Nội chẩn đoán rất nhanh."),
]
ASCII_MARKS = str.maketrans("，？！", ",?!")
STRAIGHT_QUOTES = str.maketrans("“”", '""')
TRADITIONAL = str.maketrans("们见吗说这个问题难气园学习谢师经来", "們見嗎說這個問題難氣園學習謝師經來")


def scored(tmp_path, pairs, outputs, **options):
    gold = tmp_path / "gold.tsv"
    gold.write_text("source\ttarget\n" + "".join(f"{wrong}\t{right}\n" for wrong, right in pairs), encoding="utf-8")
    return gecforge.score(outputs, gold, **options)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["spelling", "maxmatch", "cherrant", "labels"])
def test_ascii_marks_alone_explain_a_low_score(tmp_path, metric):
    scores = scored(tmp_path, CHINESE, [right.translate(ASCII_MARKS) for _, right in CHINESE], metric=metric)
    assert scores.total.f1 < 70
    assert (scores.conventions.kinds, scores.conventions.sentences) == (["punctuation"], 4)
    assert scores.conventions.total.f1 == 100


@pytest.mark.parametrize(
    ("pairs", "rewrite", "kinds"),
    [
        (CHINESE, lambda text: text.translate(TRADITIONAL), {"script"}),
        (CHINESE, lambda text: text.translate(STRAIGHT_QUOTES | ASCII_MARKS), {"punctuation", "quotation marks"}),
        (VIETNAMESE, lambda text: text.translate(STRAIGHT_QUOTES), {"quotation marks"}),
        (VIETNAMESE, lambda text: text.replace("“", "“ ").replace("”", " ”"), {"spacing"}),
        (VIETNAMESE, str.lower, {"capitals"}),
        (VIETNAMESE, lambda text: text[:-1], {"final marks"}),
        (CHINESE, lambda text: text.rstrip("。？").translate(TRADITIONAL), {"final marks", "script"}),
        ([(wrong[:-1], right[:-1]) for wrong, right in VIETNAMESE], lambda text: text + ".", {"final marks"}),
    ],
)
def test_other_conventions(tmp_path, pairs, rewrite, kinds):
    scores = scored(tmp_path, pairs, [rewrite(right) for _, right in pairs], metric="spelling")
    assert set(scores.conventions.kinds) == kinds
    assert scores.total.f1 < scores.conventions.total.f1 == 100


def test_the_other_score_is_that_of_the_same_output_with_the_golds_marks(tmp_path):
    outputs = [CHINESE[0][1], CHINESE[1][0], CHINESE[2][1].replace("很", "狠"), CHINESE[3][1]]
    honest = scored(tmp_path, CHINESE, outputs, metric="spelling")
    narrow = scored(tmp_path, CHINESE, [text.translate(ASCII_MARKS) for text in outputs], metric="spelling")
    assert honest.conventions is None
    assert narrow.conventions.total == honest.total


def test_marks_that_are_left_uncorrected_are_no_convention(tmp_path):
    pairs = [(right.translate(ASCII_MARKS), right) for _, right in CHINESE]
    assert scored(tmp_path, pairs, [wrong for wrong, _ in pairs], metric="spelling").conventions is None


def test_final_marks_that_are_left_missing_are_no_convention(tmp_path):
    pairs = [(right[:-1], right) for _, right in VIETNAMESE]
    assert scored(tmp_path, pairs, [wrong for wrong, _ in pairs], metric="maxmatch").conventions is None


def test_what_the_metric_ignores_is_not_blamed(tmp_path):
    outputs = [" ".join(right.translate(ASCII_MARKS)) for _, right in CHINESE]
    assert scored(tmp_path, CHINESE, outputs, metric="spelling").conventions.kinds == ["punctuation"]


def test_the_command_prints_both_scores(tmp_path, capsys):
    scores = scored(tmp_path, CHINESE, [right.translate(ASCII_MARKS) for _, right in CHINESE], metric="spelling")
    print_scores(scores, json=False)
    printed = capsys.readouterr().out
    assert "in its punctuation, in 4 sentences" in printed
    assert "alone explains 100.00 points: with the gold's, F1 would be 100.00" in printed
