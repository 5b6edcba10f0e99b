"""What a crawler writes and `build` reads."""

from dataclasses import dataclass

# Stands where a formula or a template could not be turned into text. A sentence that holds it is dropped.
HOLE = "\ufffc"
WIKIPEDIA_LICENSE = "CC BY-SA 4.0"
WIKIPEDIA_SOURCE = "wikipedia"  # the one source name that stands for a licence


@dataclass(frozen=True)
class Document:
    """An article: one line of a crawl's JSON Lines file."""

    id: str
    source: str
    title: str
    text: str  # paragraphs, one a line
    url: str | None
    date: str | None  # ISO 8601
    license: str | None  # None where it is not known
