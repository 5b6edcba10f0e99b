"""What `import` keeps together, keeps apart and drops."""

import pytest
from conftest import SENTENCES, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.real_errors import pairs as pairs_module


def imported(tmp_path, pairs, **options):
    path = write(tmp_path / "pairs.tsv", ["\t".join(pair) for pair in pairs])
    manifest = gecforge.import_pairs(path, out=tmp_path / "out", overwrite=True, **options)
    return manifest, [(row["text"], row["target"]) for row in rows_of(tmp_path / "out")]


def drops(manifest):
    return {reason: drop.count for reason, drop in manifest.dropped.items()}


def without_word(sentence, at):
    words = sentence.split()
    return " ".join(words[:at] + words[at + 1 :])


def test_validation_shares_no_target_with_training(tmp_path):
    pairs = [(without_word(right, at), right) for at in (1, 2, 3, 4) for right in SENTENCES[:40]]
    manifest, _ = imported(tmp_path, pairs, validation=40)
    train, held = ({row["target"] for row in rows_of(tmp_path / "out", split)} for split in ("train", "validation"))
    assert manifest.splits["validation"].rows == 40
    assert len(held) == 10 and not train & held


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 2), st.integers(0, 2)), min_size=10, max_size=30))
def test_linked_pairs_stay_in_one_split_and_references_stay_adjacent(tmp_path, monkeypatch, choices):
    monkeypatch.setattr(pairs_module, "_BATCH_CHARACTERS", 500)
    pairs = [(without_word(SENTENCES[n], 1 + a), without_word(SENTENCES[n], 2 + b)) for n, a, b in choices]
    pairs += [(without_word(right, 1), right) for right in SENTENCES[20:25]]
    _, rows = imported(tmp_path, pairs, validation=4)
    assert sorted(rows) == sorted(set(pairs))
    sentences = []
    for split in ("train", "validation"):
        rows = rows_of(tmp_path / "out", split)
        texts = [row["text"] for row in rows]
        assert texts == sorted(texts, key=texts.index)
        sentences.append({*texts, *(row["target"] for row in rows)})
    assert sentences[1] and not sentences[0] & sentences[1]


def test_a_validation_split_that_cannot_be_kept_apart_is_refused(tmp_path):
    with pytest.raises(GecforgeError, match="cannot set 2 pairs aside"):
        imported(tmp_path, [(without_word(SENTENCES[0], at), SENTENCES[0]) for at in (1, 2, 3)], validation=2)


def test_markers_and_remarks_are_not_corrections(tmp_path):
    right = [("他跑的很快。", "他跑得很快。"), ("妹妹在花圆里浇水。", "妹妹在花园里浇水。"), ("不是。", "没有。")]
    marked = [("外面下雪了。", "没有错误"), ("了书的跑在。", "无法标注"), ("今天是星期三。", "正确")]
    manifest, rows = imported(tmp_path, right + marked + right[:1], lang="zh")
    assert rows == [*right, ("外面下雪了。", "外面下雪了。")]
    assert drops(manifest) == {"no-correction": 1, "unrelated-sides": 1, "duplicate": 1}
    assert manifest.documents == 7


@pytest.mark.parametrize("lost", [("她的頭發很長。", "她的頭髮很長。"), ("我想吃一碗面條。", "我想吃一碗麵條。")])
def test_an_error_that_conversion_hides_is_counted(tmp_path, lost):
    manifest, rows = imported(tmp_path, [lost, ("我们以後在谈。", "我们以後再談。")], lang="zh")
    assert drops(manifest) == {"script-only": 1}
    assert rows == [("我们以后在谈。", "我们以后再谈。")]


def test_a_stray_character_of_the_other_script_stays_an_error(tmp_path):
    pairs = [("下雨的時候别忘了带伞。", "下雨的时候别忘了带伞。"), ("他的头髮很短。", "他的头发很短。")]
    assert imported(tmp_path, pairs, lang="zh")[1] == pairs


def test_exclusion_is_reported(tmp_path):
    pairs = [(without_word(right, 1), right) for right in SENTENCES[:5]]
    test = write(tmp_path / "test.txt", [pairs[0][0], pairs[1][1], SENTENCES[9]])
    manifest, rows = imported(tmp_path, pairs, exclude=test)
    assert rows == pairs[2:]
    assert (manifest.excluded.found, manifest.excluded.sentences) == (2, 3)


def test_labels_without_corrections_are_refused(tmp_path):
    path = write(tmp_path / "a.conll", ["Tôi\tO", "đi\tO", "", "Tôi\tO", "hoc\tB-syllable"])
    with pytest.raises(GecforgeError, match=r"a\.conll: line 4: CoNLL says where the errors are, but not how"):
        gecforge.import_pairs(path, out=tmp_path / "out")


def test_a_pair_whose_only_traditional_form_is_ambiguous_is_converted(tmp_path):
    pairs = ["她看著我笑了笑笑。\t她看著我笑了笑。", "他唱著歌走了。\t他唱着歌走了。"]
    gecforge.import_pairs(write(tmp_path / "a.tsv", pairs), out=tmp_path / "out", lang="zh")
    found = [(row["text"], row["target"]) for row in rows_of(tmp_path / "out")]
    assert found == [("她看着我笑了笑笑。", "她看着我笑了笑。"), ("他唱著歌走了。", "他唱着歌走了。")]
