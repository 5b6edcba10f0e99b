"""A release's card says how it was made, and credits what it holds of other people's work."""

import json
import re

import mlcroissant
import pytest
from conftest import DOCUMENTS, ZH_DOCUMENTS, rows_of, write
from stand_ins.published import everything_in, load

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.releases.origins import public_title


def published(folder, records, lang="vi", license=(), **options):
    """The rows and the card of a release of these records."""
    inputs = write(folder / "in.jsonl", map(json.dumps, records))
    gecforge.build(inputs, out=folder / "built", lang=lang, **options)
    gecforge.publish(folder / "built", to=folder / "release", license=license)
    return rows_of(folder / "release"), (folder / "release/README.md").read_text("utf-8")


def without_first_letter(sentences, seeds):
    return [re.sub(r" ng", " g", sentence, count=1) for sentence in sentences]


def test_a_wikipedia_article_with_only_a_title_gets_an_address(tmp_path):
    records = [
        {"id": "viwiki-7", "source": "wikipedia", "title": "sông hương", "text": DOCUMENTS[0]},
        {
            "source": "wikipedia",
            "title": "Huế",
            "url": "https://vi.wikipedia.org/wiki/Hu%E1%BA%BF",
            "text": DOCUMENTS[1],
        },
    ]
    rows, card = published(tmp_path, records)
    assert {(row["title"], row["url"]) for row in rows} == {
        ("sông hương", "https://vi.wikipedia.org/wiki/Special:Search/s%C3%B4ng%20h%C6%B0%C6%A1ng"),
        ("Huế", records[1]["url"]),
    }
    assert "there is neither" not in card


def test_any_other_article_keeps_its_title_and_its_id(tmp_path):
    record = {"id": 12, "source": "百科摘录", "title": "《春天》：一九八〇年/第二版", "text": ZH_DOCUMENTS[0]}
    rows, _ = published(tmp_path, [record], lang="zh", license="百科摘录=CC BY 4.0")
    assert {(row["document"], row["title"], row["url"]) for row in rows} == {("12", record["title"], None)}


@pytest.mark.slow
@pytest.mark.parametrize("url", [None, "https://vi.wikipedia.org/"])
def test_the_card_counts_rows_that_name_no_article(url, tmp_path):
    records = [{"source": "wikipedia", "url": url, "text": DOCUMENTS[0]}, {"license": "CC0", "text": DOCUMENTS[1]}]
    rows, card = published(tmp_path, records)
    assert f"For {sum(row['source'] == 'wikipedia' for row in rows)} rows under a licence that asks for credit" in card


@pytest.mark.parametrize(
    "title",
    [
        "AC/DC",
        "F/A-18E/F",
        "Nghị định 100/2019/NĐ-CP",
        "Sự kiện 11/9",
        "Node.js",
        "Ai là triệu phú?",
        "Star Wars: Episode IV",
    ],
)
def test_a_title_goes_out(title):
    assert public_title(title) == title


@pytest.mark.parametrize(
    "title",
    [
        "/home/minh",
        "home/minh/ghi chú",
        "minh/a.docx",
        r"C:\Users\minh",
        "me@example.org",
        "s3://a",
        "a\nb",
        "x " * 200,
    ],
)
def test_what_may_be_no_title_stays_in(title):
    assert public_title(title) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "stated, name, terms, heading",
    [
        ("MIT", "MIT", "keep the source's copyright notice", "Permission is hereby granted"),
        ("Apache 2.0", "Apache-2.0", "include the licence's text", "Apache License"),
        ("GFDL 1.3", "GFDL-1.3", "share under the same licence", "GNU Free Documentation License"),
        ("cc by-nc 4.0", "CC-BY-NC-4.0", "no commercial use", None),
    ],
)
def test_the_card_gives_each_licence_with_its_terms(stated, name, terms, heading, tmp_path):
    _, card = published(tmp_path, [{"license": stated, "text": DOCUMENTS[0]}])
    [line] = [
        line for line in card.splitlines() if line.startswith(f"| [{name}](https://spdx.org/licenses/{name}.html)")
    ]
    assert terms in line
    texts = {path.stem: path.read_text("utf-8") for path in tmp_path.glob("release/LICENSES/*")}
    assert list(texts) == ([name] if heading else []) and ("`LICENSES/`" in card) == bool(heading)
    assert all(heading in text for text in texts.values())


@pytest.mark.parametrize(
    "dataset, named, absent",
    [("demo", ["Hồ Ngọc Đức", "GPL"], "jieba"), ("zh_demo", ["jieba", "pypinyin", "chaizi", "CC-BY-3.0"], "GPL")],
)
def test_the_card_names_the_outside_data(dataset, named, absent, request, tmp_path):
    gecforge.publish(request.getfixturevalue(dataset), to=tmp_path / "release")
    card = (tmp_path / "release/README.md").read_text("utf-8")
    assert all(name in card for name in named) and absent not in card


def test_a_release_with_no_open_row_holds_nothing_of_the_word_lists(tmp_path):
    published(tmp_path, [{"text": DOCUMENTS[0]}])
    assert not (tmp_path / "release/dictionary").exists()


def test_the_card_names_generators_and_excluded_test_sets(tmp_path):
    records = [{"license": "MIT", "text": text} for text in DOCUMENTS]
    tests = write(tmp_path / "test.txt", [DOCUMENTS[0].partition(". ")[0] + "."])
    _, card = published(tmp_path, records, generators={"lost-n": without_first_letter}, exclude=tests)
    assert "these shares of the wrong rows: lost-n 100.0%." in card
    assert "The commonest rules: lost-n 100.0%." in card
    assert "Test sets of 1 sentence were excluded (`--exclude`); 1 of those" in card
    assert "lost-n" in (tmp_path / "release/report.html").read_text("utf-8")
    again = gecforge.publish(tmp_path / "release", to=tmp_path / "again")
    assert again.configs["default"].generators == {"lost-n": 1}


def test_what_is_its_authors_own_is_counted_and_not_named(demo, tmp_path):
    lines = ["[generators]", "secret-name = 0.25", "[[confusions]]", 'right = "người"', 'wrong = "ngừơii"']
    options = {"recipe": write(tmp_path / "mine.toml", lines), "generators": {"secret-name": without_first_letter}}
    _, card = published(tmp_path, [{"text": text} for text in DOCUMENTS], dictionary=demo, **options)
    assert "generator 1 25.0%" in card and "added 1 rule of" in card and "dictionary that its author supplied" in card
    assert "secret-name" not in everything_in(tmp_path / "release")


@pytest.mark.slow
def test_four_configs_make_a_short_card_and_whole_croissant(demo, zh_demo, tmp_path):
    pairs = write(tmp_path / "pairs.tsv", ["Nhà máy sản suất giấy.\tNhà máy sản xuất giấy."])
    gecforge.import_pairs(pairs, out=tmp_path / "pairs", license="MIT")
    gecforge.build(out=tmp_path / "many", shards=12)
    configs = {"a": demo, "b": zh_demo, "real": tmp_path / "pairs", "many": tmp_path / "many"}
    creators = ["Nguyễn Thị Lan", "R&D Lab"]
    gecforge.publish(configs, to=tmp_path / "release", creator=creators, url="https://example.org/errors")
    card = (tmp_path / "release/README.md").read_text("utf-8")
    assert len(card.splitlines()) < 160
    assert "**real** is imported" in card and "**a** is synthetic" in card and "## Limits" in card
    assert "author = {{Nguyễn Thị Lan} and {R\\&D Lab}}," in card
    assert load(tmp_path / "release", "many")["train"].to_list() == rows_of(tmp_path / "many", "train")
    metadata = mlcroissant.Dataset(tmp_path / "release/croissant.json").metadata
    assert ([creator.name for creator in metadata.creators], metadata.url) == (creators, "https://example.org/errors")


def test_croissant_has_a_creator_and_an_address_even_if_none_is_given(demo, tmp_path):
    gecforge.publish(demo, to=tmp_path / "release")
    metadata = json.loads((tmp_path / "release/croissant.json").read_bytes())
    assert (metadata["creator"][0]["name"], metadata["url"]) == ("Anonymous", "./")


@pytest.mark.parametrize("options", [{"creator": "a}\n```"}, {"creator": " "}, {"url": "https://me:pw@example.org/"}])
def test_a_bad_creator_or_address_is_refused(options, demo, tmp_path):
    with pytest.raises(GecforgeError, match=f"^--{next(iter(options))}"):
        gecforge.publish(demo, to=tmp_path / "release", **options)
