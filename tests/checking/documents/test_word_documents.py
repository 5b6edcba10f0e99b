import io
import random
import shutil
import subprocess
import zipfile

import docx
import pytest
from document_checks import WORDS, check_edits, check_runs, edit, random_edits, replaced, texts
from lxml import etree

from gecforge.checking.documents.document import Origin
from gecforge.checking.documents.docx import archive
from gecforge.checking.documents.word import Word
from gecforge.checking.findings import corrected
from gecforge.schemas.exceptions import GecforgeError

SCHEMAS = "http://schemas.openxmlformats.org"
NAMESPACES = {
    "w": f"{SCHEMAS}/wordprocessingml/2006/main",
    "r": f"{SCHEMAS}/officeDocument/2006/relationships",
    "m": f"{SCHEMAS}/officeDocument/2006/math",
    "mc": f"{SCHEMAS}/markup-compatibility/2006",
    "v": "urn:schemas-microsoft-com:vml",
}
W = "{" + NAMESPACES["w"] + "}"
BOLD = "<w:rPr><w:b/></w:rPr>"


def run(text, properties=""):
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*contents, properties=""):
    inner = "".join(content if content.startswith("<") else run(content) for content in contents)
    return f"<w:p><w:pPr>{properties}</w:pPr>{inner}</w:p>"


def field(instruction, shown):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{shown}{end}"


def text_box(text):
    box = f"<v:textbox><w:txbxContent>{paragraph(text)}</w:txbxContent></v:textbox>"
    shape = f'<w:pict><v:rect style="position:absolute;width:99pt;height:50pt">{box}</v:rect></w:pict>'
    versions = f'<mc:Choice Requires="v">{shape}</mc:Choice><mc:Fallback>{shape}</mc:Fallback>'
    return f"<w:r><mc:AlternateContent>{versions}</mc:AlternateContent></w:r>"


def zipped(parts):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in parts.items():
            file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}


def word_file(body, **others):
    """Make a .docx file of a body, and of other parts by their kind."""
    declarations = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())

    def relationships(targets):
        items = (f'<Relationship Id="{k}" Type="{NAMESPACES["r"]}/{k}" Target="{v}"/>' for k, v in targets.items())
        return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{"".join(items)}</Relationships>'

    parts = {
        "_rels/.rels": relationships({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": relationships({kind: f"{kind}.xml" for kind in others}),
    }
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    for kind, content in {"document": f"<w:body>{body}</w:body>", **others}.items():
        root = {"header": "hdr", "footer": "ftr"}.get(kind, kind)
        parts[f"word/{kind}.xml"] = f"<w:{root} {declarations}>{content}</w:{root}>"
        subtype = f"vnd.openxmlformats-officedocument.wordprocessingml.{kind.replace('document', 'document.main')}+xml"
        types += f'<Override PartName="/word/{kind}.xml" ContentType="application/{subtype}"/>'
    return zipped(
        {"[Content_Types].xml": f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{types}</Types>', **parts}
    )


BY_LAN = 'w:author="Lan" w:date="2024-01-01T00:00:00Z"'
BODY = [
    paragraph("Tiêu đề chia sẽ", properties='<w:pStyle w:val="Chuong"/>'),
    paragraph("Cảm ơn chia s", run("ẽ bài", BOLD), '<w:r><w:footnoteReference w:id="2"/></w:r>', " viết &amp; ảnh."),
    paragraph(
        "Xem ", field("REF a", run("Hình sẽ")), " và ", f'<w:hyperlink w:anchor="a">{run("trang sẽ")}</w:hyperlink>'
    ),
    paragraph("Với ", "<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>", " thì ", field('HYPERLINK \\l "a"', run("sẽ có"))),
    paragraph(
        f'<w:del w:id="1" {BY_LAN}><w:r><w:delText>Đã xóa</w:delText></w:r></w:del>',
        f'<w:ins w:id="3" {BY_LAN}>{run("Chia sẽ thêm")}{run(" nữa", BOLD)}</w:ins>',
        run(" cho vui", f'<w:rPr><w:i/><w:rPrChange w:id="4" {BY_LAN}><w:rPr/></w:rPrChange></w:rPr>'),
    ),
    paragraph("Mục sẽ", properties='<w:numPr><w:numId w:val="1"/></w:numPr>'),
    f'<w:tbl><w:tblGrid><w:gridCol w:w="3000"/></w:tblGrid><w:tr><w:tc>{paragraph("Ô sẽ")}</w:tc></w:tr></w:tbl>',
    paragraph("<w:r><w:tab/><w:t>Dòng sẽ</w:t><w:br/><w:t>dòng hai</w:t></w:r>", text_box("Hộp sẽ")),
    paragraph("今天天汽很好。", run("ẩn", "<w:rPr><w:vanish/></w:rPr>"), '<w:r><w:endnoteReference w:id="2"/></w:r>'),
    '<w:sectPr><w:headerReference w:type="default" r:id="header"/><w:footerReference w:type="default" r:id="footer"/>',
    "</w:sectPr>",
]


def notes(kind, text):
    separators = (
        f'<w:{kind} w:type="{name}" w:id="{number}"><w:p><w:r><w:{name}/></w:r></w:p></w:{kind}>'
        for number, name in enumerate(["separator", "continuationSeparator"])
    )
    return f'{"".join(separators)}<w:{kind} w:id="2">{paragraph(text)}</w:{kind}>'


SAMPLE = word_file(
    "".join(BODY),
    header=paragraph("Đầu sẽ"),
    footer=paragraph("Trang sẽ ", f'<w:fldSimple w:instr="PAGE">{run("1")}</w:fldSimple>'),
    footnotes=notes("footnote", "Chú thích sẽ."),
    endnotes=notes("endnote", "Cuối bài sẽ."),
    styles='<w:style w:type="paragraph" w:styleId="u1"><w:name w:val="heading 1"/></w:style>'
    '<w:style w:type="paragraph" w:styleId="Chuong"><w:name w:val="Chương"/><w:basedOn w:val="u1"/></w:style>',
)


def read(data):
    return Word.read(data, Origin("in.docx"))


def found(data, path):
    roots = (etree.fromstring(xml) for xml in parts_of(data).values())
    return [item for root in roots for item in root.xpath(path, namespaces=NAMESPACES)]


def rejected(data):
    """Give each character and each other thing in a run, with its format and its author, less gecforge's changes."""
    items = []
    for element in found(data, "//w:r[not(parent::w:ins[@w:author='gecforge'])]/*[not(self::w:rPr)]"):
        holders = [
            (holder.tag, holder.get(W + "author"))
            for holder in element.iterancestors()
            if holder.get(W + "author") != "gecforge"
        ]
        style = [setting.tag for setting in element.getparent().iterfind(f"{W}rPr//*")]
        is_text = element.tag in (W + "t", W + "delText")
        items += [(item, style, holders) for item in (element.text or "" if is_text else [(element.tag, element.text)])]
    return items


def test_all_the_prose_is_read_and_pieces_are_told_from_paragraphs():
    document = read(SAMPLE)
    check_runs(document)
    assert [(passage.text, passage.is_piece) for passage in document.passages] == [
        ("Tiêu đề chia sẽ", True),
        ("Cảm ơn chia sẽ bài viết & ảnh.", False),
        ("Xem ￼ và trang sẽ", False),
        ("Với ￼ thì sẽ có", False),
        ("Chia sẽ thêm nữa cho vui", False),
        ("Mục sẽ", True),
        ("Ô sẽ", True),
        ("Dòng sẽ dòng hai", False),
        ("Hộp sẽ", True),
        ("今天天汽很好。", False),
        ("Chú thích sẽ.", False),
        ("Cuối bài sẽ.", False),
        ("Đầu sẽ", True),
        ("Trang sẽ ￼", True),
    ]
    assert document.source.count("\n") == len(document.passages)


def test_a_field_that_spans_paragraphs_hides_them_all_and_no_more():
    contents = field("TOC", field("HYPERLINK a", run("Một")) + "</w:p><w:p>" + run("Hai"))
    assert texts(read(word_file(paragraph(contents) + paragraph("Sau đó.")))) == ["￼", "Sau đó."]


def test_a_field_that_never_ends_gets_a_note():
    document = read(word_file(paragraph("Trước", '<w:r><w:fldChar w:fldCharType="begin"/></w:r>') + paragraph("Sau")))
    assert texts(document) == ["Trước"]
    assert document.notes == ["a field in word/document.xml never ends, so the text after it was not checked"]


def test_tabs_part_the_pieces_of_a_form():
    document = read(word_file(paragraph("<w:r><w:t>Họ tên:</w:t><w:tab/><w:t>Ngày sinh:</w:t></w:r>")))
    assert [(passage.text, passage.is_piece) for passage in document.passages] == [
        ("Họ tên:", True),
        ("Ngày sinh:", True),
    ]


def test_with_no_edits_the_bytes_come_back():
    document = read(SAMPLE)
    assert document.written(document.placed([[] for _ in document.passages])) == SAMPLE


def test_edits_become_tracked_changes_that_keep_the_format():
    document = read(SAMPLE)
    written = replaced(document, "sẽ", "sẻ")
    assert read(written).source == document.source.replace("sẽ", "sẻ")
    assert rejected(written) == rejected(SAMPLE)
    assert found(written, "//w:ins[@w:author='gecforge']/w:r[w:rPr/w:b]/w:t/text()") == ["ẻ"]
    assert found(written, "//w:txbxContent//w:ins//w:t/text()") == ["sẻ", "sẻ"]
    assert found(written, "//w:ins[@w:author='Lan']/w:del[@w:author='gecforge']//w:delText/text()") == ["sẽ"]
    assert replaced(document, "sẽ", "sẻ") == written


def test_parts_without_edits_keep_their_bytes():
    before = parts_of(SAMPLE)
    after = parts_of(replaced(read(SAMPLE), "Đầu", "Đâu"))
    assert list(after) == list(before)
    assert [name for name in before if before[name] != after[name]] == ["word/header.xml"]


def test_text_is_not_inserted_where_no_run_could_give_it_a_format():
    data = word_file(paragraph("Ta có ", "<m:oMath/>"))
    document = read(data)
    assert document.written(document.placed([[edit(7, 7, ".")]])) == data
    assert document.notes == ["line 1: writing '.' there could break the file, so it was left"]


def test_a_paragraph_may_be_cut_into_runs_anywhere():
    text = "Cảm ơn  chia sẽ, 天汽 tốt."
    for width in range(1, len(text)):
        document = read(word_file(paragraph(*(text[at : at + width] for at in range(0, len(text), width)))))
        assert texts(document) == [text]
        assert texts(read(replaced(document, "chia sẽ", "san sẻ nhé"))) == [text.replace("chia sẽ", "san sẻ nhé")]


def structure(data):
    opened = docx.Document(io.BytesIO(data))
    ids = found(data, "//*[@w:author]/@w:id")
    assert len(set(ids)) == len(ids)
    assert not found(data, "//w:ins/w:ins | //w:del//w:t | //w:delText[not(ancestor::w:del)] | //w:ins[not(*)]")
    return [each.style.name for each in opened.paragraphs if each.style], len(opened.tables), rejected(data)


def test_after_any_edits_rejecting_gives_the_original():
    counts = [check_edits(Word, SAMPLE, structure, seed, line_joint=" " * (seed % 2)) for seed in range(40)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > asked / 2


def test_after_any_edits_accepting_gives_the_corrected_text_which_can_be_corrected_again():
    for seed in range(20):
        document = read(SAMPLE)
        for _ in range(2):
            findings = document.placed(random_edits(document, random.Random(seed), [*WORDS, "<", "&"]))
            meant = corrected(document.source, findings)
            document = read(document.written(findings))
            assert document.source.splitlines() == [line for line in meant.splitlines() if line.strip()]


def with_body(xml):
    return zipped(parts_of(SAMPLE) | {"word/document.xml": xml})


COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)
REFUSED = {
    "Word 97-2003": COMPOUND_FILE,
    "an encrypted Word file": COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"),
    "not a Word file": b"",
    "or a damaged one": SAMPLE[: len(SAMPLE) // 2],
    "damaged": SAMPLE[:60] + bytes(20) + SAMPLE[80:],
    "holds no Word document": with_body("<workbook/>"),
    "lacks word/header.xml": zipped({name: xml for name, xml in parts_of(SAMPLE).items() if "header" not in name}),
    "word/document.xml is not valid XML": with_body("<document>"),
    "declares a document type": with_body('<!DOCTYPE document [<!ENTITY a "b">]><document>&a;</document>'),
    "nested deeper than the limit of 256": word_file("<w:sdt>" * 300 + "</w:sdt>" * 300),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_sound_word_file_is_refused_by_name(cause):
    with pytest.raises(GecforgeError, match=rf"^in\.docx: .*{cause}"):
        read(REFUSED[cause])


def test_nesting_within_the_limit_is_read():
    boxes = "<w:p><w:pict><w:txbxContent>" * 80 + paragraph("Sâu") + "</w:txbxContent></w:pict></w:p>" * 80
    assert texts(read(word_file(boxes)))[-1] == "Sâu"


@pytest.mark.parametrize("limit", ["LARGEST_UNPACKED", "LARGEST_XML"])
def test_a_file_that_unpacks_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(archive, limit, 1 << 20)
    with pytest.raises(GecforgeError, match="unpacks to more than the limit of 1 MB"):
        read(word_file(" " * (1 << 20)))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_opens_the_changes_and_saves_them_again(tmp_path):
    written = replaced(read(SAMPLE), "sẽ", "sẻ")
    (tmp_path / "in.docx").write_bytes(written)
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to"]
    subprocess.run([*command, "docx", "--outdir", tmp_path / "out", tmp_path / "in.docx"], check=True, timeout=180)
    saved = (tmp_path / "out/in.docx").read_bytes()
    for change in ("ins", "del"):
        path = f"//w:{change}[@w:author='gecforge'][not(ancestor::mc:Fallback)]/w:r/*/text()"
        assert sorted(found(saved, path)) == sorted(found(written, path))
