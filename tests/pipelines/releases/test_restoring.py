import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_DOCUMENTS, only, recipe, rows_of, with_later_columns, write
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins.published import everything_in, load

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.vi.cleaning import documents as cleaning
from gecforge.pipelines.releases.withholding import open_stubs, stubs_for
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.edits import edits_in, inverted
from gecforge.storage.dataset import read_manifest

STORED = Path(__file__).parents[2] / "stored"
NEWS = DOCUMENTS[20:]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A build and a release of Wikipedia, and of news with a dropped line and several copies of one article."""
    folder = tmp_path_factory.mktemp("mixed")
    wiki = [{"id": at, "source": "viwiki", "license": "CC BY-SA 4.0", "text": DOCUMENTS[at]} for at in range(20)]
    news = [
        {"id": f"n{at}", "url": f"https://example.org/{at}", "license": "All rights reserved", "text": text}
        for at, text in enumerate([*NEWS, *[NEWS[0] + "\nTin riêng của báo"] * 5])
    ]
    write(folder / "in/wiki.jsonl", map(json.dumps, wiki))
    write(folder / "in/news.jsonl", map(json.dumps, news))
    gecforge.build(folder / "in", out=folder / "built", recipe=recipe(variants=2), shards=2, source="vnexpress")
    gecforge.publish(folder / "built", to=folder / "release")
    return folder


def texts_of(rows):
    return [{name: value for name, value in row.items() if name not in ("document", "url")} for row in rows]


def test_news_stays_out_of_a_release(mixed):
    built = rows_of(mixed / "built")
    closed = [row for row in built if row["source"] == "vnexpress"]
    assert "Tin riêng" in everything_in(mixed / "built") and len(closed) > 100
    private = {row[name] for row in closed for name in ("id", "text", "target", "url", "source", "license")}
    published = everything_in(mixed / "release")
    assert [text for text in {*private, "Tin riêng", str(mixed), "news.jsonl"} if text in published] == []
    assert rows_of(mixed / "release") == [row for row in built if row not in closed]
    assert load(mixed / "release")["train"].to_list() == rows_of(mixed / "release", "train")
    assert "by its editors" in (mixed / "release/README.md").read_text("utf-8")


def test_the_same_input_gives_the_same_rows_and_dictionary(mixed, tmp_path):
    restored = gecforge.restore(mixed / "release", mixed / "in/news.jsonl", out=tmp_path / "whole")
    assert restored.found == restored.withheld > 100
    assert rows_of(tmp_path / "whole") == rows_of(mixed / "built")
    assert everything_in(tmp_path / "whole/dictionary") == everything_in(mixed / "built/dictionary")


def test_a_partial_copy_in_another_format_gives_the_rows_that_it_holds(mixed, tmp_path):
    restored = gecforge.restore(mixed / "release", write(tmp_path / "crawl.txt", NEWS[1:]), out=tmp_path / "part")
    expected = [row for row in rows_of(mixed / "built") if row["target"] not in NEWS[0]]
    assert texts_of(rows_of(tmp_path / "part")) == texts_of(expected)
    assert restored.withheld - restored.found == len(rows_of(mixed / "built")) - len(expected) > 0
    assert read_manifest(tmp_path / "part").dropped["not-restored"].count == restored.withheld - restored.found


def test_text_without_a_withheld_sentence_is_refused(mixed, tmp_path):
    with pytest.raises(GecforgeError, match="holds none of the withheld sentences"):
        gecforge.restore(mixed / "release", mixed / "in/wiki.jsonl", out=tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_damaged_stubs_are_named(mixed, tmp_path):
    stubs = next(shutil.copytree(mixed / "release", tmp_path / "release").glob("withheld/*"))
    stubs.write_bytes(stubs.read_bytes()[:-20])
    with pytest.raises(GecforgeError, match=f"{stubs.name}: missing or damaged"):
        gecforge.restore(tmp_path / "release", mixed / "in", out=tmp_path / "whole")


@pytest.mark.parametrize("change", ["cuts none", "cuts at every word", "normalises otherwise"])
def test_a_later_cleaner_restores_the_same_rows(change, mixed, tmp_path, monkeypatch):
    sentences_of = cleaning.sentences_of

    def later_sentences_of(documents):
        if change == "normalises otherwise":
            return sentences_of([document.replace("ng", "nq") for document in documents])
        normalised, _, _ = sentences_of(documents)
        if change == "cuts none":
            return normalised, normalised, np.arange(len(documents))
        words = language("vi").tokenize(normalised)
        return normalised, words.spans, np.arange(len(documents)).repeat(np.diff(words.offsets))

    monkeypatch.setattr(cleaning, "sentences_of", later_sentences_of)
    gecforge.restore(mixed / "release", mixed / "in/news.jsonl", out=tmp_path / "whole")
    assert rows_of(tmp_path / "whole") == rows_of(mixed / "built")


@pytest.mark.slow
@pytest.mark.parametrize("lang, documents", [("zh", ZH_DOCUMENTS), ("vi", DOCUMENTS)])
def test_no_moved_phrase_or_word_pair_of_withheld_text_goes_out(lang, documents, tmp_path):
    text = write(tmp_path / "news.txt", documents)
    moves = write(tmp_path / "moves.toml", [f'lang = "{lang}"', "variants = 5", "types = {order = 1}"])
    gecforge.build(text, out=tmp_path / "built", lang=lang, recipe=moves)
    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    rows = rows_of(tmp_path / "built")
    moved = {row["text"][edit["start"] : edit["end"]] for row in rows for edit in row["edits"]}
    stubs = everything_in(tmp_path / "release/withheld")
    assert len(moved) > 20 and [phrase for phrase in moved if len(phrase.encode()) > 5 and phrase in stubs] == []
    assert pq.read_table(tmp_path / "built/dictionary/neighbours.parquet").num_rows > 0
    assert not (tmp_path / "release/dictionary").exists()
    gecforge.restore(tmp_path / "release", text, out=tmp_path / "whole")
    assert rows_of(tmp_path / "whole") == rows


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(st.sampled_from([*ZH_DOCUMENTS[:5], "", "好", "a😀b"]), min_size=1, max_size=4), st.integers(0, 9))
def test_only_its_own_sentence_opens_a_stub(sentences, epoch):
    rows = gecforge.Corruptor("zh")(sentences, epoch)
    stubs = stubs_for(rows, np.arange(len(rows)), "salt", 2)
    indices, opened = open_stubs(stubs, pa.array(sentences))
    texts, edits = inverted(Text.of(sentences), edits_in(opened.errors))
    assert indices.tolist() == list(range(len(rows)))
    assert texts.to_strings() == rows["text"].to_pylist()
    assert opened.ids.to_pylist() == rows["id"].to_pylist()
    names = (opened.errors.flatten().field(name).to_pylist() for name in ("type", "rule"))
    found = zip(edits.starts.tolist(), edits.ends.tolist(), edits.replacements.to_strings(), *names, strict=True)
    assert list(found) == [tuple(edit.values()) for row in rows["edits"].to_pylist() for edit in row]
    assert np.diff(edits.offsets).tolist() == rows["edits"].combine_chunks().value_lengths().to_pylist()
    assert len(open_stubs(stubs, pa.array([sentence + "。" for sentence in sentences]))[0]) == 0


def test_no_two_stubs_share_a_key_stream():
    rows = gecforge.Corruptor(recipe=only("syllable"))([SENTENCES[0]] * 2)
    stubs = [stubs_for(rows, np.arange(2), salt, 2) for salt in "ab"]
    assert len({record[:8] for table in stubs for record in table["sealed"].to_pylist()}) == 4


def test_a_release_of_format_1_keeps_its_labels_and_origins(tmp_path):
    release = STORED / "1/release"
    text = write(tmp_path / "crawl.txt", ["注意：因为今天下雨，所以比赛推迟了。妹妹高高兴兴地回到了家里。"])
    assert gecforge.restore(release, text, out=tmp_path / "whole") == (2, 2)
    assert read_manifest(tmp_path / "whole").labels == read_manifest(release).labels
    origins = {(row["id"], row["source"], row["document"]) for row in rows_of(tmp_path / "whole")}
    stubs = pq.read_table(next(release.glob("withheld/*"))).to_pylist()
    assert {(stub["id"], stub["source"], stub["document"]) for stub in stubs} < origins


def test_a_release_of_format_1_is_restored_from_traditional_text(tmp_path):
    text = write(tmp_path / "crawl.txt", ["因為今天下雨，所以比賽推遲了。", "妹妹高高興興地回到了家裡。"])
    assert gecforge.restore(STORED / "1/release", text, out=tmp_path / "whole") == (2, 2)


def test_a_dataset_of_format_1_is_published_and_restored(tmp_path):
    dataset = shutil.copytree(STORED / "1/dataset", tmp_path / "dataset")
    gecforge.publish(dataset, to=tmp_path / "release")
    copy = write(tmp_path / "copy.txt", [row["target"] for row in rows_of(dataset)])
    assert gecforge.restore(tmp_path / "release", copy, out=tmp_path / "whole") == (2, 2)
    assert texts_of(rows_of(tmp_path / "whole")) == texts_of(with_later_columns(rows_of(dataset)))
    assert read_manifest(tmp_path / "whole").labels == read_manifest(dataset).labels


def test_a_release_of_format_2(tmp_path):
    """Never remake these files."""
    stored = STORED / "2"
    assert gecforge.restore(stored / "release", stored / "release-input.jsonl", out=tmp_path / "whole") == (4, 4)
    assert rows_of(tmp_path / "whole") == with_later_columns(json.loads((stored / "release-rows.json").read_bytes()))
    shutil.copytree(stored / "release", tmp_path / "release")
    gecforge.publish(tmp_path / "whole", to=tmp_path / "release", overwrite=True)


def test_a_release_of_format_4(tmp_path):
    """Never remake these files."""
    stored = STORED / "4"
    manifest = read_manifest(stored / "release")
    assert (manifest.format_version, manifest.generators, manifest.own_rules) == (4, {"lost-n": 0.5}, 1)
    assert gecforge.restore(stored / "release", stored / "release-input.jsonl", out=tmp_path / "whole") == (2, 2)
    assert rows_of(tmp_path / "whole") == with_later_columns(json.loads((stored / "release-rows.json").read_bytes()))
    assert {row["title"] for row in rows_of(tmp_path / "whole")} == {"sông Hương", "Chợ hoa ngày Tết", None}
