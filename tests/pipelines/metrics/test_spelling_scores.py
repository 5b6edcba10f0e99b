import pytest
from conftest import write

import gecforge
from gecforge.cli.scores import print_scores

# Source, reference and output.
ROWS = [
    ("我去公圆。", "我去公园。", "我去公园。"),  # mended
    ("他在学效。", "他在学校。", "他在学笑。"),  # found, but mended wrongly
    ("明天在见朋有。", "明天再见朋友。", "明天再见朋有。"),  # half mended
    ("她很漂凉。", "她很漂亮。", "她很漂凉。"),  # missed
    ("天气很好。", "天气很好。", "天汽很好。"),  # a false alarm
    ("我们吃饭。", "我们吃饭。", "我 们 吃 饭 。"),  # left alone
]


def scored(tmp_path, rows):
    gold = write(tmp_path / "gold.tsv", [f"{source}\t{reference}" for source, reference, _ in rows])
    return gecforge.score([output for *_, output in rows], gold, metric="spelling")


def counts(scores):
    return {name: score[:3] for name, score in scores.items()}


def test_both_countings(tmp_path):
    scores = scored(tmp_path, ROWS)
    assert counts(scores.sentence) == {"detection": (2, 4, 4), "correction": (1, 4, 4)}
    assert counts(scores.pycorrector) == {"detection": (2, 3, 4), "correction": (1, 2, 4)}
    assert counts(scores.character) == {"detection": (3, 4, 5), "correction": (2, 4, 5)}
    assert (scores.total.f1, scores.false_alarms, scores.accuracy) == pytest.approx((25, 50, 100 / 3))


def test_false_alarms_are_not_shown_as_measured_without_a_right_sentence(tmp_path, capsys):
    for rows, shown in ((ROWS, "50.0%"), (ROWS[:4], "not measured")):
        print_scores(scored(tmp_path, rows), False)
        assert f"False alarms: {shown}" in capsys.readouterr().out


def test_an_output_of_another_length_is_aligned(tmp_path):
    scores = scored(tmp_path, [("我去公圆玩儿。", "我去公园玩儿。", "我要去公园玩儿。")])
    assert counts(scores.character) == {"detection": (1, 2, 1), "correction": (1, 2, 1)}
    assert scores.total[:3] == (0, 1, 1)


def test_vietnamese_counts_syllables(tmp_path):
    scores = scored(
        tmp_path, [("Nhà may thoả thuận sản suất.", "Nhà máy thỏa thuận sản xuất.", "Nhà máy thoả thuận sản suất.")]
    )
    assert scores.character["correction"][:3] == (1, 1, 2)


@pytest.mark.parametrize("name, sentences", [("sighan2015", 707), ("ec_law", 1000), ("mcsc", 1000)])
def test_the_usual_test_sets_by_whole_sentences(shared, name, sentences):
    gold = shared / f"zh/spelling/{name}_test.tsv"
    pairs = [line.split("\t") for line in gold.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    outputs = [(source, target, "某" + source[1:])[number % 3] for number, (source, target) in enumerate(pairs)]
    scores = gecforge.score(outputs, gold, metric="spelling")
    mended = sum(source != target == output for (source, target), output in zip(pairs, outputs, strict=True))
    spoiled = sum(source == target != output for (source, target), output in zip(pairs, outputs, strict=True))
    wrong = sum(source != target for source, target in pairs)
    assert (scores.sentences, scores.pycorrector["correction"][:3]) == (sentences, (mended, mended + spoiled, wrong))
