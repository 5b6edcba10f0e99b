"""With `keep_script`, Traditional text stays so through every command."""

import json
from pathlib import Path

import pytest
from conftest import ZH_DOCUMENTS, rows_of, run
from opencc import OpenCC

import gecforge
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.wiki.dialect import as_written, dialect
from gecforge.pipelines.readers.wiki.wikitext import plain_text
from gecforge.storage.dataset import read_manifest

TRADITIONAL = list(map(OpenCC("s2tw").convert, ZH_DOCUMENTS))
STORED = Path(__file__).parents[2] / "stored" / "3"
AS_WRITTEN = language("zh", keep_script=True)


def written(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def verdicts(document):
    cleaned = AS_WRITTEN.clean([document])
    reasons = [AS_WRITTEN.DROP_REASONS[reason] for reason in cleaned.reasons]
    return dict(zip(cleaned.sentences.to_strings(), reasons, strict=True))


def all_rows(dataset):
    return [row | {"split": split} for split in read_manifest(dataset).splits for row in rows_of(dataset, split)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traditional")
    corpus = written(folder / "corpus.txt", TRADITIONAL)
    gecforge.build(corpus, out=folder / "dataset", lang="zh", keep_script=True, cache=folder / "cache")
    return folder


def test_a_build_keeps_the_script_and_says_so(built):
    rows = rows_of(built / "dataset")
    assert len(rows) > 40
    assert all(row["target"] in "".join(TRADITIONAL) for row in rows)
    assert read_manifest(built / "dataset").keep_script
    assert "script that it was written in" in (built / "dataset/README.md").read_text("utf-8")
    assert 'lang="zh-Hant"' in (built / "dataset/report.html").read_text("utf-8")
    drawn = gecforge.Corruptor(dictionary=built / "dataset")([row["target"] for row in rows])
    assert drawn["text"].to_pylist() == [row["text"] for row in rows]
    exported = "".join(gecforge.export(built / "dataset", "tsv")).splitlines()
    assert exported == [f"{row['text']}\t{row['target']}" for row in rows_of(built / "dataset", "train")]


def test_the_cached_corpus_is_not_taken_for_a_converted_one(built, tmp_path):
    gecforge.build(built / "corpus.txt", out=tmp_path / "out", lang="zh", cache=built / "cache")
    assert "們" not in "".join(row["target"] for row in rows_of(tmp_path / "out"))


def test_a_release_is_restored_in_its_script(built, tmp_path):
    gecforge.publish(built / "dataset", to=tmp_path / "release")
    restored = gecforge.restore(tmp_path / "release", built / "corpus.txt", out=tmp_path / "whole")
    assert restored.found == restored.withheld > 0
    assert rows_of(tmp_path / "whole") == rows_of(built / "dataset")
    assert read_manifest(tmp_path / "whole").keep_script


def test_splits_test_sets_and_wrong_phrases_hold_across_scripts(tmp_path):
    extra = ["妳看著甚麼書，裡面寫得很清楚。", "他們已經安裝了新的設被。"]
    corpus = written(tmp_path / "corpus.txt", [*TRADITIONAL, *ZH_DOCUMENTS, *extra])
    settings = ['lang = "zh"', "splits = { validation = { share = 0.3 }, test = { share = 0.3 } }"]
    recipe = written(tmp_path / "recipe.toml", [*settings, 'confusions = [{ right = "设备", wrong = "设被" }]'])
    tests = written(tmp_path / "test.txt", ["你看着什么书，里面写得很清楚。"])
    manifest = gecforge.build(corpus, out=tmp_path / "out", recipe=recipe, keep_script=True, exclude=tests)
    assert [manifest.dropped[reason].samples for reason in ("excluded", "listed-wrong-phrase")] == [
        extra[:1],
        extra[1:],
    ]
    simplify = OpenCC("tw2s").convert
    places = {(simplify(row["target"]), row["split"]) for row in all_rows(tmp_path / "out")}
    assert len(places) == len(dict(places)) < len(all_rows(tmp_path / "out"))
    assert manifest.dropped["template-in-another-split"].count


@pytest.mark.parametrize(
    ("sentence", "verdict"),
    [
        ("李乾生捧著書，問妳要甚麼。", "kept"),
        ("台北的里長在這裏等着皇后。", "kept"),
        ("这个句子完全是简体的。", "kept"),
        ("這個句子里有简体字。", "mixed-script"),
        ("孩子们唱著歌回家了。", "mixed-script"),
        ("該鎮的面積為，人口不多。", "lost-words"),
    ],
)
def test_a_sentence_is_judged_as_written(sentence, verdict):
    assert verdicts(sentence) == {sentence: verdict}


def test_references_go_in_either_script():
    assert verdicts("== 參考資料 ==\n這本書寫得很清楚。")["這本書寫得很清楚。"] == "reference"


@pytest.mark.parametrize(
    ("wikitext", "sentence"),
    [
        ("{{NoteTA|1=zh-cn:网络;zh-tw:網路}}這個-{zh-cn:软件;zh-tw:軟體}-不連網絡。", "這個軟體不連網絡。"),
        ("这个-{zh-cn:软件;zh-tw:軟體}-没有问题。", "这个软件没有问题。"),
    ],
)
def test_wikipedias_choices_follow_the_page(wikitext, sentence):
    assert verdicts(plain_text(wikitext, as_written(dialect("zh"), "zh", wikitext))) == {sentence: "kept"}


PAIRS = [
    "她的頭發很長。\t她的頭髮很長。",
    "我們以后再去公圓。\t我們以後再去公園。",
    "他們在這裡學習漢語和經際學。\t他们在这里学习汉语和经济学。",
]


def test_import_keeps_an_error_of_form_or_counts_it(tmp_path):
    pairs = written(tmp_path / "pairs.tsv", PAIRS)
    run("import", pairs, "--lang", "zh", "--keep-script", "--out", tmp_path / "kept")
    edits = [row["edits"] for row in rows_of(tmp_path / "kept")]
    assert [[edit["replacement"] for edit in found] for found in edits] == [["髮"], ["後", "園"], ["濟"]]
    assert [found[0]["rule"] for found in edits] == ["wrong-form", "wrong-form", "homophone"]
    converted = gecforge.import_pairs(pairs, out=tmp_path / "converted", lang="zh")
    assert converted.dropped["script-only"].count == 1
    assert converted.refused["script"] >= 1


def test_learn_sees_errors_of_form(tmp_path):
    gecforge.learn(written(tmp_path / "pairs.tsv", PAIRS), out=tmp_path / "learned.toml", lang="zh")
    assert "wrong-form = 2" in (tmp_path / "learned.toml").read_text("utf-8")


def test_a_dictionary_may_have_traditional_rows(built, tmp_path):
    table = written(
        tmp_path / "confusions.tsv", ["syllable\tconfusion\trule\tcount\tweight", "園\t圓\thomophone\t1\t1"]
    )
    recipe = written(
        tmp_path / "recipe.toml", ['lang = "zh"', "types = { selection = 1 }", "rules = { homophone = 1 }"]
    )
    corpus = written(tmp_path / "corpus.txt", [f"{count}個人去公園。" for count in "兩三四五六七八九十"])
    gecforge.build(corpus, out=tmp_path / "out", recipe=recipe, dictionary=table, keep_script=True)
    assert {row["text"][-3:] for row in all_rows(tmp_path / "out") if row["edits"]} == {"公圓。"}


def test_vietnamese_has_no_script_to_keep(tmp_path):
    with pytest.raises(gecforge.GecforgeError, match="--keep-script is for Chinese"):
        gecforge.build(out=tmp_path / "out", keep_script=True)


def test_a_release_of_format_3(tmp_path):
    """Never remake the files under stored/."""
    release = STORED / "traditional-release"
    assert gecforge.restore(release, STORED / "traditional-input.txt", out=tmp_path / "whole") == (2, 2)
    rows = json.loads((STORED / "traditional-rows.json").read_text("utf-8"))
    assert [[row["text"], row["target"]] for row in rows_of(tmp_path / "whole")] == rows
