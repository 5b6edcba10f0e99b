import pytest

from gecforge import GecforgeError
from gecforge.crawlers.store import opened
from gecforge.schemas.documents import Document


def document(id):
    return Document(id, "site", "Tên", "Chữ.", None, None, None)


@pytest.mark.parametrize("name", ["site.jsonl", ".site.journal"])
@pytest.mark.parametrize("content", [b"my notes", b"my notes\n", b'{"mine": 1}', b"[1]", b'{"text": "cut sh'])
def test_a_foreign_file_under_our_name_is_refused_and_untouched(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GecforgeError, match=f"{name}: line 1"), opened(tmp_path, "site", print):
        pass
    assert (tmp_path / name).read_bytes() == content


def test_a_line_cut_at_any_byte_is_mended(tmp_path):
    with opened(tmp_path, "site", len) as store:
        store.keep(document("1"))
        store.keep(document("2"))
    whole = (tmp_path / "site.jsonl").read_bytes()
    for length in range(len(whole)):
        (tmp_path / "site.jsonl").write_bytes(whole[:length])
        with opened(tmp_path, "site", len) as store:
            store.keep(document("1"))
            store.keep(document("2"))
        assert (tmp_path / "site.jsonl").read_bytes() == whole
