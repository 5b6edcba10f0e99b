import csv

import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge.pipelines.metrics.maxmatch.counts import count_edits
from gecforge.schemas.m2 import Annotated


def m2(tmp_path, source, *edits):
    lines = [f"A {span}|||{kind}|||{right}|||REQUIRED|||-NONE-|||{who}" for span, kind, right, who in edits]
    return write(tmp_path / "gold.m2", [f"S {source}", *lines, ""])


def test_the_official_counts(shared):
    with (shared / "zh/m2/answer_key.tsv").open() as file:
        key = list(csv.DictReader(file, delimiter="\t"))
    assert len(key) == 7
    for row in key:
        found = gecforge.score(shared / "zh/m2" / row["hypothesis"], shared / "zh/m2" / row["gold"])
        assert found.total[:3] == tuple(int(row[name]) for name in ("correct", "proposed", "gold_edits")), row
        assert "|segmentation:given|gold-edits:official|" in found.signature
        assert sum(score.proposed for score in found.types.values()) == found.total.proposed


@pytest.mark.slow
def test_published_scores_and_slow_cases(shared):
    files, test = shared / "zh/m2", shared / "zh/nlpcc2018/gold.01"
    assert round(gecforge.score(files / "zlyang_fusion.pkunlp.txt.gz", test).total.f05, 2) == 36.49
    for name in ("repeat5", "repeat10", "repeat40"):
        assert gecforge.score(files / f"slow_cases/{name}.txt", files / "slow_cases/repeat.m2").total[:3] == (0, 2, 1)
    unsegmented = gecforge.score(files / "ernie_ernie_formal_epoch-10.txt.gz", test)
    assert (unsegmented.segmentation, unsegmented.total.f05) == ("gold", pytest.approx(41.08, abs=1.5))
    for segmentation in ("gold", "characters"):
        assert gecforge.score(shared / "zh/nlpcc2018/source.txt", test, segmentation=segmentation).total.proposed == 0


@pytest.mark.parametrize(
    "output, segmentation, counts",
    [
        ("它 的 味道 很 好 ；", "given", (2, 2, 2)),
        ("它的味道很好;", "gold", (2, 2, 2)),
        ("它的味道是很好；", "gold", (1, 1, 2)),
        ("他的味是很好；", "gold", (0, 1, 2)),
        ("它 的 味 道 很 好 ；", "given", (1, 2, 2)),
        ("", "given", (1, 3, 2)),
    ],
)
def test_counts(tmp_path, output, segmentation, counts):
    path = m2(tmp_path, "它 的 味 是 很 好 ；", ("2 3", "S", "味道", 0), ("3 4", "R", "-NONE-", 0))
    found = gecforge.score([output], path)
    assert (found.segmentation, found.total[:3]) == (segmentation, counts)


@pytest.mark.parametrize("kind", ["syllable", "R:ORTH"])
@pytest.mark.parametrize(
    "output, counts",
    [
        ('Ở TP.HCM, "nhà máy" đã mở cửa (từ 2020).', (2, 2, 2)),
        ('Ở TP.HCM , " nhà máy " đã mở cửa ( từ 2020 ) .', (2, 2, 2)),
        ('Ở TP.HCM, "nhàmáy" đã mở cửa (từ 2020).', (1, 1, 2)),
        ('Ở TP.HCM, "nhàmáy" đã mở c ửa (từ 2020).', (0, 0, 2)),
        ('Ở TP.HCM, "nhà máy" đãmở c ửa (từ 2020).', (1, 2, 2)),
        ('ở TP.HCM, "nhà máy" đã mở cửa (từ 2020).', (2, 3, 2)),
    ],
)
def test_vietnamese_is_cut_at_spaces_and_punctuation(tmp_path, kind, output, counts):
    source = 'Ở TP.HCM , " nhàmáy " đã mở c ửa ( từ 2020 ) .'
    path = m2(tmp_path, source, ("4 5", kind, "nhà máy", 0), ("8 10", kind, "cửa", 0))
    assert gecforge.score([output], path).total[:3] == counts


def test_the_golds_own_way_of_cutting_is_followed(tmp_path):
    path = m2(tmp_path, "Anh ấy o TP . HCM xa 5Km .", ("2 3", "R:SPELL", "ở", 0))
    assert gecforge.score(["Anh ấy ở TP.HCM xa 5Km."], path).total[:3] == (1, 1, 1)


def test_a_long_move_counts_except_in_the_official_counts(tmp_path):
    path = m2(tmp_path, "他 看 完 了 昨 天 书 。", ("1 6", "order", "昨 天 看 完 了", 0))
    for output in ("他昨天看完了书。", "他 昨 天 看 完 了 书 。"):
        assert gecforge.score([output], path).total[:3] == (1, 1, 1)
    assert gecforge.score(["他昨天看完了书！"], path).total[:3] == (1, 2, 1)
    assert gecforge.score(["他 昨 天 看 完 了 书 。"], path, segmentation="given").total[:3] == (0, 2, 1)


def test_the_best_annotator_and_any_of_its_corrections_count(tmp_path):
    path = m2(tmp_path, "我 去 学校 。", ("1 2", "S", "到||来", 0), ("3 3", "M", "了", 1), ("0 1", "S", "他", 1))
    assert gecforge.score(["我 来 学校 。"], path).total[:3] == (1, 1, 1)
    types = gecforge.score(["我去学校了。"], path, segmentation="characters").types
    assert {name: score[:3] for name, score in types.items()} == {"missing": (1, 1, 1), "selection": (0, 0, 1)}


@pytest.mark.parametrize(
    "output, counts",
    [
        ("Họ hoà giải xong, rồi về nhà.", (2, 2, 2)),
        ("Họ hòa giải xong,\xa0rồi về nhà.", (2, 2, 2)),
        ("Họ hoà giải xong , rồi về nhà.", (1, 1, 2)),
        ("Họ hoà giải xong, rồi về nha.", (1, 1, 2)),
        ("Họ hoà giải xong , rồi về nhà .", (1, 1, 1)),
    ],
)
def test_against_pairs_spacing_counts_and_accepted_spellings_do_not(tmp_path, output, counts):
    pairs = write(tmp_path / "pairs.tsv", ["Họ hoà giải xong , rồi về nha.\tHọ hòa giải xong, rồi về nhà."])
    assert gecforge.score([output], pairs).total[:3] == counts


@pytest.mark.parametrize("segmentation", ["given", "gold", "characters"])
def test_a_runaway_output_is_scored_as_wrong(tmp_path, segmentation):
    path = m2(tmp_path, "他 去 学校 。", ("3 3", "M", "了", 0))
    assert gecforge.score(["他 去" + " 学校" * 200], path, segmentation=segmentation).total[:3] == (0, 1, 1)


@given(st.text("abc", max_size=9), st.text("abc", max_size=9))
def test_edits_are_proposed_only_for_a_change(source, output):
    counts = count_edits([list(output)], [Annotated(list(source), [[]])], any_width=False)
    proposed = counts.scores("given", "").scores.total.proposed
    assert (proposed == 0) == (source == output) and proposed <= 1 + len(source) // 3


@pytest.mark.parametrize(
    "output",
    ["Học sinh đọc sách ở thư viện.", "Học sinh đọc sách ở thư viện .", "Học_sinh đọc sách ở thư_viện."],
)
def test_a_gold_in_segmented_words_is_scored_by_syllable(tmp_path, output):
    path = m2(tmp_path, "Học_sinh đọc sách ở thư_viên .", ("4 5", "R:SPELL", "thư_viện", 0))
    assert gecforge.score([output], path).total[:3] == (1, 1, 1)


def test_an_accepted_spelling_is_no_edit_unless_the_gold_makes_it_one(tmp_path):
    path = m2(tmp_path, "Họ hoà giải song .", ("3 4", "R:SPELL", "xong", 0))
    assert gecforge.score(["Họ hòa giải xong."], path).total[:3] == (1, 1, 1)
    path = m2(tmp_path, "Họ hoà giải xong .", ("1 2", "R:SPELL", "hòa", 0))
    assert [gecforge.score([f"Họ {word} giải xong."], path).total.correct for word in ("hòa", "hoà")] == [1, 0]


def test_a_long_move_counts_in_plain_vietnamese(tmp_path):
    path = m2(tmp_path, "Em ở nhà cùng các bạn học bài .", ("1 8", "R:WO", "học bài ở nhà cùng các bạn", 0))
    assert gecforge.score(["Em học bài ở nhà cùng các bạn."], path).total[:3] == (1, 1, 1)


def test_an_output_spaced_by_character_is_not_taken_for_words(tmp_path):
    path = m2(tmp_path, "他 明天 吃 平果 。", ("3 4", "S", "苹果", 0))
    assert gecforge.score(["他 明 天 吃 苹 果 。"], path).total[:3] == (1, 1, 1)


@pytest.mark.parametrize(
    "source, output",
    [
        ('Em hoc bài " Lượm "', 'Em học bài "Lượm"'),
        ("Em hoc bài ( ở nhà ) .", "Em học bài (ở nhà)."),
        ("Em hoc bài …", "Em học bài…"),
        ("Em hoc được 50 % .", "Em học được 50%."),
    ],
)
def test_any_attached_mark_shows_that_an_output_is_not_tokenised(tmp_path, source, output):
    assert gecforge.score([output], m2(tmp_path, source, ("1 2", "R:SPELL", "học", 0))).total[:3] == (1, 1, 1)
