import json

import pyarrow as pa
import pytest
from conftest import DOCUMENTS, rows_of, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.releases.rights import Rights, credible_licenses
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
        ("blog", "All rights reserved", ["blog=Our terms"], "Our terms"),
        ("blog", None, ["blog=https://example.org/terms"], "https://example.org/terms"),
    ],
)
def test_which_text_may_go_out(source, stated, declared, expected):
    assert Rights.of(declared, [(source, stated), (None, None)]).license(source, stated) == expected


@pytest.mark.parametrize(
    "declared, cause",
    [
        (["MIT"], r"covers no rows.*the sources: blog"),
        (["blogs=MIT"], "covers no rows"),
        (["blog=/home/minh/LICENSE"], "short name"),
        (["blog=None"], "grants no right"),
        (["blog=Example Ltd, All Rights Reserved"], "grants no right"),
        (["blog=MIT", "blog=CC0"], "another licence"),
    ],
)
def test_a_bad_declaration_is_refused(declared, cause):
    with pytest.raises(GecforgeError, match=cause):
        Rights.of(declared, [("blog", None)])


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
    licenses = credible_licenses(rows, read_manifest(demo).model_copy(update=changes))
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
