"""The table of formats. A file's suffix or `--format` chooses one, and nothing is guessed."""

from importlib import import_module
from typing import NamedTuple

from gecforge.checking.documents.document import Document
from gecforge.schemas.exceptions import GecforgeError


class _Format(NamedTuple):
    parser: str  # its module and class. A parser's library is imported only when it is needed.
    suffixes: str


FORMATS = {
    "text": _Format("plain_text.PlainText", ".txt .text"),
    "lines": _Format("plain_text.Lines", ""),
    "markdown": _Format("markdown.Markdown", ".md .markdown .mdown .mkd"),
    "html": _Format("html.Html", ".html .htm .xhtml"),
    "srt": _Format("subtitles.Srt", ".srt"),
    "vtt": _Format("subtitles.WebVtt", ".vtt"),
    "ass": _Format("subtitles.Ass", ".ass .ssa"),
    "csv": _Format("tables.Csv", ".csv"),
    "tsv": _Format("tables.Tsv", ".tsv .tab"),
    "json": _Format("json_file.Json", ".json .arb"),
    "jsonl": _Format("json_file.JsonLines", ".jsonl .ndjson"),
    "po": _Format("po.Po", ".po .pot"),
    "docx": _Format("word.Word", ".docx"),
}
_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes.split()}

# Read as plain text, these could be broken. Those of the first table are text, so a user may still ask for that.
_OTHER_TEXT = {
    "LaTeX": ".tex .ltx .sty .cls .bib",
    "reStructuredText": ".rst",
    "AsciiDoc": ".adoc .asciidoc",
    "Org": ".org",
    "MDX": ".mdx",
    "wiki markup": ".wiki .mediawiki .textile",
    "XML": ".xml .xlf .xliff .resx .svg .tmx .ttml .dfxp .plist .rss .fodt",
    "YAML": ".yaml .yml",
    "a file of settings": ".toml .ini .cfg .conf .properties .strings .env .ftl .jsonc .json5",
    "a kind of subtitles": ".sub .sbv .smi .lrc",
    "an e-mail": ".eml .mbox .mht",
    "a notebook": ".ipynb .rmd .qmd",
    "labelled data": ".m2 .conll .conllu",
    "source code": ".py .js .mjs .ts .jsx .tsx .vue .svelte .java .kt .swift .dart .c .h .cpp .cs .go .rs .rb .php "
    ".lua .pl .r .sh .bat .ps1 .sql .css .scss",
}
_NOT_TEXT = {
    "PDF": ".pdf",
    "Rich Text": ".rtf",
    "a Word file of another kind than .docx": ".doc .dot .docm .dotx .wps",
    "OpenDocument": ".odt .ods .odp",
    "an Excel workbook": ".xls .xlsx .xlsm",
    "a PowerPoint file": ".ppt .pptx",
    "a file of Apple's iWork": ".pages .numbers .key",
    "an e-book": ".epub .mobi",
    "Parquet": ".parquet",
    "a compiled catalogue": ".mo",
    "an archive": ".zip .tar .tgz .7z .rar",
}
# How such files start, for those that come down a pipe or have lost their suffix.
_SIGNATURES = {
    b"PK\x03\x04": "a Word file or another zip archive; for a Word file, give --format docx",
    b"%PDF-": "PDF; save it as .docx or as plain text",
    b"{\\rtf": "Rich Text; save it as .docx or as plain text",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as .docx, as CSV or as plain text",
}


def _named(format: str) -> str:
    """Take a format's name, or one of its suffixes."""
    name = _BY_SUFFIX.get("." + format.lower().lstrip("."), format.lower())
    if name not in FORMATS:
        raise GecforgeError(f"unknown format {format!r}; choose from: {', '.join(FORMATS)}")
    return name


def parser_of(format: str) -> type[Document]:
    """Give the parser of a format."""
    module, _, parser = FORMATS[_named(format)].parser.partition(".")
    return getattr(import_module(f"{__package__}.{module}"), parser)


def parser_of_strings(format: str) -> type[Document]:
    """Give the parser of a format whose files are text."""
    if _named(format) == "docx":
        raise GecforgeError("a Word file is no string; give its path to Corrector.correct_file")
    return parser_of(format)


def format_of(file_name: str, suffix: str, format: str | None) -> str:
    """Give the format that was named, or else the suffix's. A suffix that we have not heard of is plain text."""
    if format:
        return _named(format)
    as_text = "to check it as plain text, which may change more than its prose, give --format text"
    for table, remedy in ((_OTHER_TEXT, as_text), (_NOT_TEXT, "save it as .docx, as CSV or as plain text")):
        for kind, suffixes in table.items():
            if suffix in suffixes.split():
                raise GecforgeError(f"{file_name}: this is {kind}, which gecforge has no parser for; {remedy}")
    return _BY_SUFFIX.get(suffix, "text")


def check_is_text(file_name: str, start: bytes) -> None:
    """Refuse by name a file that starts as one of a binary format does."""
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            raise GecforgeError(f"{file_name}: this is {kind}")
