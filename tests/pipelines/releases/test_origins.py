import json
import re

import pytest
from conftest import DOCUMENTS, rows_of, write
from hypothesis import given
from hypothesis import strategies as st
from stand_ins.published import everything_in

import gecforge
from gecforge.pipelines.releases.origins import public_name, public_url

TOKEN = "Zx81Kq0PbT7mW2nV5cR9dY4e"


@pytest.mark.parametrize(
    "name",
    [
        "VnExpress",
        "Tuổi Trẻ",
        "人民日报",
        "news-0017",
        "Tạp chí (ĐHQG), số 3/2020",
        "zh-wikipedia via CMRC2018",
        "17",
        "4f0a9c1e77b2d3a8",
    ],
)
def test_a_plain_name_goes_out(name):
    assert public_name(name) == name


@pytest.mark.parametrize("path", ["/home/minh/a.txt", "../../home/minh/a.txt", r"Users\minh\a.txt", "file:///x/a.txt"])
def test_a_path_is_cut_to_its_file(path):
    assert public_name(path) == "a.txt"


@pytest.mark.parametrize(
    "name", ["/home/minh", "~minh", "minh@example.org", "key=1", f"hf_{TOKEN}", "gs://private/minh", DOCUMENTS[0]]
)
def test_any_other_name_becomes_a_hash(name):
    assert re.fullmatch("[0-9a-f]{16}", public_name(name))


@pytest.mark.parametrize(
    "url, expected",
    [
        ("https://vnexpress.net/mua-lon-o-mien-trung-4812345.html", None),
        ("https://thanhnien.vn/bao-so-3-185240101123456789.htm", None),
        ("https://vi.wikipedia.org/wiki/Python_%28ng%C3%B4n_ng%E1%BB%AF%29", None),
        ("https://example.org/%E4%B8%AD%E6%96%87/?author=lan&page=2", None),
        ("https://example.org/viewtopic.php?f=3&t=991&ItemID=139877", None),
        (f"https://example.org/a?t={TOKEN}", "https://example.org/a"),
        ("https://me:pw@example.org/a?id=3&access_token=abc#top", "https://example.org/a?id=3"),
        ("https://example.org/a?pwd=1&jwt=2&q=private+words", "https://example.org/a"),
        ("https://example.org/a;jsessionid=12/b;x", "https://example.org/a/b"),
        (f"https://example.org/a?id={TOKEN}", "https://example.org/a"),
        (f"https://example.org/d/{TOKEN}/edit", "https://example.org/"),
        ("https://example.org/s/123e4567-e89b-42d3-a456-426614174000", "https://example.org/"),
        ("https://example.org/token=abc/a", "https://example.org/"),
    ],
)
def test_what_is_kept_of_an_address(url, expected):
    assert public_url(url) == (expected or url)


@pytest.mark.parametrize(
    "url",
    ["file:///a", "http://10.0.0.7/a", "http://wiki/a", "http://wiki.corp/a", "http://a.org:8443/", "http://[bad"],
)
def test_an_address_that_is_not_on_the_public_web_stays_in(url):
    assert public_url(url) is None


@given(st.text("/\\:;?#&=@.a ", max_size=12), st.text("/\\:;?#&=@.a ", max_size=12))
def test_a_token_never_goes_out_wherever_it_stands(before, after):
    for start in ("", "https://example.org/"):
        text = start + before + TOKEN + after
        assert TOKEN not in public_name(text) + (public_url(text) or "")


def test_no_file_of_a_release_holds_a_path_or_a_secret(tmp_path):
    origin = {"id": r"Users\minhtran\a.docx", "source": "../minhtran/b.txt", "url": "https://example.org/a?pwd=hunter2"}
    record = origin | {"license": "CC BY 4.0", "text": DOCUMENTS[0]}
    gecforge.build(write(tmp_path / "in.jsonl", [json.dumps(record)]), out=tmp_path / "built")
    gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    row = rows_of(tmp_path / "release")[0]
    assert (row["source"], row["document"], row["url"]) == ("b.txt", "a.docx", "https://example.org/a")
    assert not re.search(f"minhtran|hunter2|{tmp_path.name}", everything_in(tmp_path / "release"))
