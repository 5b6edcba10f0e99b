import json

import pyarrow as pa
import pytest
from conftest import DOCUMENTS, rows_of, run, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.releases.rights import Rights, with_credible_licenses
from gecforge.schemas.manifest import InputFile
from gecforge.storage.dataset import read_manifest

WIKIPEDIAS = "CC BY-SA 4.0"


@pytest.mark.parametrize(
    "source, stated, declared, expected",
    [
        ("blog", "cc-by 4.0", [], "cc-by 4.0"),
        ("blog", "CC BY-NC-ND 4.0", [], None),
        ("blog", "not CC BY 4.0", [], None),
        ("wikipedia", None, [], WIKIPEDIAS),
        ("Wikipedia", None, [], WIKIPEDIAS),
        ("wikipedia", "All rights reserved", [], None),
        ("ourwiki", None, [], None),
        ("devwiki", None, [], None),
        ("viwiki", None, [], None),
        ("not wikipedia", None, [], None),
        ("Wikipedia + VnExpress", None, [], None),
        ("blog", None, ["MIT"], None),
        (None, None, ["MIT"], "MIT"),
        (None, "All rights reserved", ["MIT"], None),
        ("blog", "All rights reserved", ["blog=CC BY 4.0"], "CC BY 4.0"),
        ("blog", "proprietary", [], None),
        ("a=b", None, ["a=b=MIT"], "MIT"),
    ],
)
def test_which_text_may_go_out(source, stated, declared, expected):
    assert Rights.of(declared, [], [(source, stated), (None, None)]).license(source, stated) == expected


@pytest.mark.parametrize(
    "declared, cause",
    [
        (["MIT"], r"covers no rows.*the sources: blog"),
        (["blogs=MIT"], "covers no rows"),
        (["wiki=MIT"], "state an open licence, CC BY-SA 4.0"),
        (["wikipedia=CC0"], "under CC BY-SA or GFDL"),
        (["wire=CC0"], "different terms"),
        (["blog=MIT", "blog=CC0"], "another licence"),
    ],
)
def test_a_bad_declaration_is_refused(declared, cause):
    with pytest.raises(GecforgeError, match=cause):
        Rights.of(
            declared, [], [("blog", None), ("wiki", WIKIPEDIAS), ("wikipedia", None), ("wire", "© A"), ("wire", "© B")]
        )


def test_a_declaration_leaves_the_rows_that_state_terms_of_their_own():
    rows = [("blog", None), ("blog", WIKIPEDIAS), ("blog", "© Example Ltd")]
    rights = Rights.of(["blog=CC0"], [], rows)
    assert [rights.license(*row) for row in rows] == ["CC0", WIKIPEDIAS, None]


@pytest.mark.slow
@pytest.mark.parametrize(
    "closed",
    [
        {"license": "© 2020 Báo X. All rights reserved."},
        {"license": "https://creativecommons.org/licenses/by-nd/4.0/"},
        {"url": "https://example.org/bai-123.html"},
    ],
)
def test_a_closed_row_that_is_called_wikipedias_stays_closed_when_restored(closed, tmp_path):
    record = {"source": "wikipedia", "text": DOCUMENTS[0]} | closed
    gecforge.build(write(tmp_path / "in.jsonl", [json.dumps(record)]), out=tmp_path / "built")
    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    gecforge.restore(tmp_path / "release", write(tmp_path / "copy.txt", DOCUMENTS[:1]), out=tmp_path / "whole")
    gecforge.publish(tmp_path / "whole", to=tmp_path / "again")
    assert rows_of(tmp_path / "whole") and rows_of(tmp_path / "release") == rows_of(tmp_path / "again") == []


@pytest.fixture(scope="module")
def news(tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    gecforge.build(write(folder / "in.txt", DOCUMENTS[:3]), out=folder / "built", source="news")
    return folder / "built"


@pytest.mark.parametrize(
    "terms",
    [
        *("proprietary", "internal use only", "không có", "版权所有", "None", "Example Ltd, All Rights Reserved"),
        *("CC BY-NC-ND 4.0", "TBD", "https://example.org/terms", "open", "BUSL-1.1"),
    ],
)
def test_only_an_open_licence_lets_declared_text_out(terms, news, tmp_path):
    with pytest.raises(GecforgeError, match=r"not a known open licence.*--own-terms"):
        gecforge.publish(news, to=tmp_path / "release", license=f"news={terms}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("terms", ["Research use only", "https://example.org/terms?id=2"])
def test_other_terms_need_an_option_of_their_own(terms, news, tmp_path):
    printed = run("publish", news, "--to", tmp_path / "release", "--own-terms", f"news={terms}").stdout
    assert f"Under {terms}: {len(rows_of(news))} rows (news)" in printed
    assert {row["license"] for row in rows_of(tmp_path / "release")} == {terms}
    assert "not an open licence: see `LICENSE`" in (tmp_path / "release/README.md").read_text("utf-8")
    # Whoever gets those rows has no right to pass them on.
    assert not gecforge.publish(tmp_path / "release", to=tmp_path / "again").configs["default"].splits


def test_a_path_is_no_name_for_terms():
    with pytest.raises(GecforgeError, match="short name"):
        Rights.of([], ["blog=/home/minh/LICENSE"], [("blog", None)])


@pytest.mark.parametrize(
    "version, file, source, url, is_credible",
    [
        (1, "viwiki-latest-pages-articles.xml.bz2", "viwiki", "https://vi.wikipedia.org/wiki/A", True),
        (1, "viwiki.jsonl", "viwiki", "https://vi.wikipedia.org/wiki/A", True),
        (1, "mine.jsonl", "viwiki", None, True),
        (1, "mine.jsonl", "ourwiki", "https://wiki.example.org/A", True),
        (1, "dump.xml", "devwiki", "https://dev.wikipedia.org/wiki/A", False),
        (1, "export.xml.gz", "viwiki", "https://vi.wikipedia.org/wiki/A", False),
        (1, "viwiki.jsonl", "viwiki", None, False),
        (1, "viwiki.jsonl", "viwiki", "https://wiki.example.org/A", False),
        (2, "viwiki.jsonl", "viwiki", "https://vi.wikipedia.org.example.org/A", False),
        (2, "train.parquet", "devwiki", "https://dev.wikipedia.org/wiki/A", False),
        (2, "export.xml.gz", "viwiki", "https://vi.wikipedia.org/wiki/A", True),
    ],
)
def test_wikipedias_licence_is_doubted_where_gecforge_guessed_it(version, file, source, url, is_credible, demo):
    changes = {"format_version": version, "inputs": [InputFile(name=file, sha256="")]}
    rows = pa.table({"source": [source, None], "url": pa.array([url, None], pa.string()), "license": [WIKIPEDIAS] * 2})
    licenses = with_credible_licenses(rows, read_manifest(demo).model_copy(update=changes))["license"]
    assert licenses.to_pylist() == [WIKIPEDIAS if is_credible else None, WIKIPEDIAS]


def test_a_private_wiki_in_a_dataset_of_format_1_stays_in_even_when_restored(tmp_path):
    stamped = {"source": "devwiki", "url": "https://dev.wikipedia.org/wiki/A", "license": WIKIPEDIAS}
    records = [stamped | {"text": DOCUMENTS[0]}, {"source": "ourwiki", "text": DOCUMENTS[1]}]
    manifest = gecforge.build(write(tmp_path / "in.jsonl", map(json.dumps, records)), out=tmp_path / "built")
    write(tmp_path / "built/manifest.json", [manifest.model_copy(update={"format_version": 1}).model_dump_json()])
    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    gecforge.restore(tmp_path / "release", write(tmp_path / "in.txt", DOCUMENTS[:2]), out=tmp_path / "whole")
    gecforge.publish(tmp_path / "whole", to=tmp_path / "again")
    assert rows_of(tmp_path / "release") == rows_of(tmp_path / "again") == []
    assert "Wikipedia" not in (tmp_path / "release/README.md").read_text("utf-8")
    gecforge.publish(tmp_path / "built", to=tmp_path / "declared", license="devwiki=MIT")
    assert {(row["source"], row["license"]) for row in rows_of(tmp_path / "declared")} == {("devwiki", "MIT")}
