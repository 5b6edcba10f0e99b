"""Arrow's real clients, against stand-ins that are as strict as Cloud Storage and S3."""

import bz2
import gzip
import io
import random
from datetime import timedelta
from xml.sax.saxutils import escape

import pyarrow as pa
import pytest
from conftest import DOCUMENTS, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins import gcs
from stand_ins.s3 import s3

import gecforge
from gecforge import GecforgeError
from gecforge.storage import object_stores
from gecforge.storage.places import Place, cause_of

pytestmark = pytest.mark.slow  # These tests start servers.

TEXT = "\n".join(DOCUMENTS).encode()
NOISE = random.Random(0).randbytes(3 << 20)


@pytest.fixture(scope="module")
def amazon():
    with s3({"near": "us-east-1", "far": "ap-southeast-1", "farther": "eu-north-1"}) as server:
        yield server


@pytest.fixture
def google(monkeypatch):
    monkeypatch.setattr(object_stores, "_RETRY_TIME", timedelta(seconds=2))
    with gcs.cloud_storage() as server:
        yield server


@pytest.fixture(params=["disk", "gs://data", "s3://near", "s3://far", "s3://farther"])
def folder(request, tmp_path):
    if request.param == "disk":
        return Place.of(tmp_path)
    request.getfixturevalue("google" if request.param.startswith("gs") else "amazon")
    return Place(request.param) / tmp_path.name


def test_files_behave_alike_everywhere(folder):
    contents = {"empty": b"", "a/tiếng việt #1?.txt": b"abc", "a/b/big.gz": NOISE, "ab": b"x"}
    for name, data in contents.items():
        (folder / name).write(data)
    assert {name: size for name, (size, _) in folder.listing().items()} == {
        name: len(data) for name, data in contents.items()
    }
    for name, data in contents.items():
        file = folder / name
        assert file.read() == data and file.size() == len(data)
        assert file.read(1, 2) == data[1:3] and file.read(2) == data[2:]
        assert file.read(len(data), 5) == file.read(len(data) + 9) == file.read(0, 0) == b""
        with file.open() as opened:
            assert opened.read() == data

    stamp = (folder / "ab").stamp()
    (folder / "ab").write(b"y")
    assert (folder / "ab").stamp() != stamp

    assert (folder / "a").size() is None and (folder / "missing").size() is None
    for attempt in ((folder / "missing").read, (folder / "missing").open):
        with pytest.raises(FileNotFoundError):
            attempt()
    for _ in range(2):
        (folder / "empty").delete()
        (folder / "a").delete_folder()
    assert folder.listing().keys() == {"ab"}


def test_the_stand_in_refuses_a_range_at_the_end(google):
    google.put("data/a", b"abc")
    client = object_stores._cloud_storage(google.address)
    with client.open_input_file("data/a") as file, pytest.raises((OSError, pa.ArrowException)):
        file.seek(3)
        file.read(1)
    assert google.requests[-1].status == 416


def test_an_object_seeks_and_reads_as_a_local_file_does(google, monkeypatch):
    monkeypatch.setattr(object_stores, "_BUFFER_BYTES", 8)
    data = bytes(range(40))
    google.put("data/a", data)
    seeks = st.one_of(
        st.tuples(st.integers(0, 45), st.just(io.SEEK_SET)),
        st.tuples(st.integers(0, 9), st.just(io.SEEK_CUR)),
        st.tuples(st.integers(-40, 2), st.just(io.SEEK_END)),
    )

    @settings(max_examples=40)
    @given(st.lists(st.tuples(seeks, st.integers(-1, 50)), max_size=6))
    def check(steps):
        local = io.BytesIO(data)
        with Place("gs://data/a").open() as remote:
            for seek, length in steps:
                assert remote.seek(*seek) == local.seek(*seek)
                assert remote.read(length) == local.read(length)
                assert remote.tell() == local.tell()

    check()


def test_each_operation_takes_few_requests(google):
    def requests(action):
        google.forget_requests()
        action()
        return len(google.requests)

    def read_in_pieces():
        with big.open() as file:
            while file.read(4096):
                pass

    small = Place("gs://data/small")
    big = Place("gs://data/big")
    assert requests(lambda: small.write(b"abc")) == 2
    assert requests(lambda: big.write(NOISE + b"!")) <= 3
    assert requests(small.read) == requests(small.size) == requests(small.stamp) == 1
    assert requests(lambda: big.read(1000, 100)) == 1
    assert requests(lambda: big.read(2 << 20, 100)) <= 3
    assert requests(read_in_pieces) == 2
    assert requests(small.delete) == 2


def test_a_long_listing_comes_whole(google):
    for number in range(1010):
        google.put(f"data/in/{number}", b"x")
    assert len(Place("gs://data/in").listing()) == 1010


def dump_of(documents):
    pages = "".join(
        f"<page><title>Bài {number}</title><ns>0</ns><id>{number}</id>"
        f"<revision><text>{escape(text)}</text></revision></page>\n"
        for number, text in enumerate(documents, 1)
    )
    return f"<mediawiki><siteinfo><dbname>viwiki</dbname></siteinfo>\n{pages}</mediawiki>\n".encode()


@pytest.mark.parametrize(
    "name, data, encoding",
    [
        ("text.txt.bz2", bz2.compress(TEXT), None),
        ("viwiki.xml.bz2", bz2.compress(dump_of(DOCUMENTS)[:900]) + bz2.compress(dump_of(DOCUMENTS)[900:]), None),
        ("sent-packed.txt", gzip.compress(TEXT), "gzip"),
    ],
    ids=["bz2", "multistream dump", "content encoding"],
)
def test_packed_inputs_on_cloud_storage_give_the_rows_of_a_local_build(google, tmp_path, name, data, encoding):
    google.put(f"data/in/{name}", data, encoding)
    (tmp_path / name).write_bytes(gzip.decompress(data) if encoding else data)
    gecforge.build(f"gs://data/in/{name}", out=tmp_path / "remote", cache=False)
    gecforge.build(tmp_path / name, out=tmp_path / "local", cache=False)
    assert rows_of(tmp_path / "remote") == rows_of(tmp_path / "local") != []


def test_a_build_from_and_to_a_bucket_in_another_region(amazon):
    Place("s3://far/in/text.txt").write(TEXT)
    manifest = gecforge.build("s3://far/in", out="s3://farther/out", cache=False)
    assert manifest.splits["train"].shards[0].path in Place("s3://farther/out").listing()


@pytest.mark.parametrize(
    "name, content, cause", [("a.jsonl", "{]", "broken JSON"), ("a.m2", "S a b\nA 5 9|||x", "a.m2")], ids=["json", "m2"]
)
def test_clearing_up_never_hides_the_real_error(google, tmp_path, name, content, cause):
    broken = write(tmp_path / name, [content])
    for _ in range(2):
        with pytest.raises(GecforgeError, match=cause):
            gecforge.import_pairs(broken, out="gs://data/out")
        assert google.files("data") == {}
        google.fail("list", r"\.gecforge/\w+-")  # The second time, the work folder cannot be cleared.


def test_a_refusal_is_told_in_the_stores_own_words(google):
    google.put("data/a", b"abc")
    google.fail("read", "data/a")
    with pytest.raises(OSError) as caught:
        Place("gs://data/a").read()
    assert "told to refuse" in cause_of(caught.value)
    with pytest.raises(OSError, match="did not send it"):
        Place("gs://data/a").open()


def test_a_missing_bucket_is_named(google, amazon, tmp_path):
    pairs = write(tmp_path / "pairs.tsv", ["Tôi đi hoc.\tTôi đi học."])
    for out in ("gs://absent/out", "s3://absent/out"):
        with pytest.raises(GecforgeError, match=f"{out}: .*bucket.* not exist"):
            gecforge.import_pairs(pairs, out=out)


def test_a_whole_bucket_can_be_read_but_never_deleted(google):
    google.put("data/a.txt", b"abc")
    bucket = Place.of("gs://data/")
    assert bucket.size() is None and bucket.listing().keys() == {"a.txt"}
    with pytest.raises(OSError, match="whole bucket"):
        bucket.delete_folder()
