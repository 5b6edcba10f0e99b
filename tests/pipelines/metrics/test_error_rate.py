import json
import random

import pytest
from conftest import SENTENCES, write

import gecforge
from gecforge.cli.scores import print_scores


def scored(tmp_path, rows, **options):
    gold = write(tmp_path / "gold.tsv", [f"{source}\t{reference}" for source, reference, _ in rows])
    return gecforge.score([output for *_, output in rows], gold, metric="wer", **options)


def test_words_and_marks_are_counted_whatever_their_case(tmp_path, capsys):
    rows = [
        ("toi di hoc o Hue.", "Tôi đi học ở Huế.", "tôi đi hóc ở Huế"),
        ("Trời hôm nay đep.", "Trời hôm nay đẹp.", "Trời hôm nay rất đẹp ."),
    ]
    scores = scored(tmp_path, rows)
    assert scores.total[:5] == pytest.approx((1, 1, 1, 11, 300 / 11))
    assert (scores.before.substitutions, scores.with_case.substitutions) == (6, 2)
    print_scores(scores, False)
    assert "Word error rate on 2 sentences" in capsys.readouterr().out
    print_scores(scores, True)
    assert json.loads(capsys.readouterr().out)["before"]["rate"] == pytest.approx(600 / 11)


def test_chinese_counts_characters_against_the_nearest_reference(tmp_path):
    rows = [("我去公圆玩。", "我去公园玩。", "我 去 公 园 玩儿。"), ("我去公圆玩。", "我去公园玩儿。", "")]
    gold = write(tmp_path / "gold.tsv", [f"{source}\t{reference}" for source, reference, _ in rows])
    scores = gecforge.score([rows[0][2]], gold, metric="wer")
    assert (scores.unit, scores.total.rate, scores.total.words) == ("character", 0, 7)
    assert scores.before.rate == pytest.approx(100 / 6)


def test_another_language_keeps_its_combining_marks_in_its_words(tmp_path):
    scores = scored(tmp_path, [("मैं हिंदि बोलता हूँ", "मैं हिंदी बोलता हूँ", "मैं हिंदि बोलता हूँ")], lang="hi")
    assert scores.total.rate == 25


def test_the_lower_rate_is_the_better(tmp_path, capsys):
    chance = random.Random(0)
    spoiled = [" ".join(word + "x" * (chance.random() < 0.3) for word in text.split()) for text in SENTENCES]
    scores = scored(tmp_path, list(zip(spoiled, SENTENCES, SENTENCES, strict=True)), compare=spoiled)
    assert scores.comparison.difference == -scores.before.rate
    assert scores.before.interval[0] < scores.before.rate < scores.before.interval[1]
    print_scores(scores, False)
    assert "the first is better" in capsys.readouterr().out
