"""The properties that every format of documents must have."""

import random

from gecforge.checking.documents.document import Origin
from gecforge.checking.documents.passages import RunKind
from gecforge.checking.findings import Finding, corrected

WORDS = ["sẻ", "Việt Nam", "và", "的", ",", ".", " ", "", "được rồi"]
# What means something in one format or another.
SPECIAL = [*"\\`*_[]()<>&|~$#!-+=:;\"'{}\t\n", "**", "```", "<b>", "<!--", "-->", "&amp;", "\\N", "\n\n", "1.", "    "]


def read(format_class, text, line_joint=" "):
    """Parse a string as the bytes of a file."""
    return format_class.read(text.encode(), Origin("in", line_joint))


def texts(document):
    return [passage.text for passage in document.passages]


def edit(start, end, replacement):
    return Finding(start, end, "spelling", 0.9, replacement, is_safe=True)


def replaced(document, old, new):
    """Give the file's bytes with `new` for the first `old` of each passage."""
    starts = [text.find(old) for text in texts(document)]
    return document.written(document.placed([[edit(at, at + len(old), new)] if at >= 0 else [] for at in starts]))


def as_users_save_it(text):
    """Yield the bytes of a text with each kind of line break, with and without its last one and a byte-order mark."""
    for line_break in ("\n", "\r\n", "\r"):
        for body in (text, text.rstrip("\n")):
            for mark, encoding in (("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")):
                yield (mark + body.replace("\n", line_break)).encode(encoding)


def random_edits(document, rng, replacements, share=0.5):
    """Give up to three edits, anywhere, for each of a share of the passages."""
    by_passage = []
    for text in texts(document):
        count = rng.randint(1, 3) if rng.random() < share else 0
        starts = sorted(rng.sample(range(len(text) + 1), min(count, len(text))))
        findings = []
        for start, limit in zip(starts, [*starts[1:], len(text)], strict=False):
            end = min(start + rng.choice([0, 1, 1, 3, 8, 30]), limit)
            findings.append(edit(start, end, "".join(rng.choices(replacements, k=rng.randint(1, 2)))))
        by_passage.append(findings)
    return by_passage


def check_runs(document):
    """Each passage is made of runs that follow each other in the source, and that say what the source does."""
    for passage in document.passages:
        assert passage.text == "".join(run.text for run in passage.runs)
        end = 0
        for run in passage.runs:
            assert end <= run.start <= run.end
            assert run.kind is not RunKind.VERBATIM or document.source[run.start : run.end] == run.text
            end = run.end


def check_round_trip(format_class, text, line_joint=" "):
    """However the text is saved, it has the same passages, and with no edits its bytes come back."""
    expected = texts(read(format_class, text, line_joint))
    for data in as_users_save_it(text):
        document = format_class.read(data, Origin("in", line_joint))
        check_runs(document)
        assert texts(document) == expected
        assert document.written(document.placed([[] for _ in document.passages])) == data


def _letters(passages):
    return "".join("".join(passages).split())


def check_edits(format_class, data, structure, seed, line_joint=" ", replacements=(*WORDS, *SPECIAL), share=0.5):
    """After random edits, `structure(bytes)` is as before, and no edit is dropped without a note.

    Where all were written, the prose is what they meant. Gives the numbers of the edits written and asked for.
    """
    origin = Origin("in", line_joint)
    document = format_class.read(data, origin)
    earlier_notes = len(document.notes)
    by_passage = random_edits(document, random.Random(seed), replacements, share)
    findings = document.placed(by_passage)
    written = document.written(findings)
    assert structure(written) == structure(data), f"seed {seed}: {written.decode(errors='replace')}"
    asked = sum(map(len, by_passage))
    applied = sum(finding.is_safe for finding in findings)
    assert asked - applied == len(document.notes) - earlier_notes
    if applied == asked:
        meant = map(corrected, texts(document), by_passage)
        assert _letters(texts(format_class.read(written, origin))) == _letters(meant), (
            f"seed {seed}: {written.decode(errors='replace')}"
        )
    return applied, asked


def wrapped(paragraph, width, line_break="\n", line_joint=" "):
    """Wrap a paragraph at its spaces, or between any two characters if its language has none."""
    lines = []
    for word in paragraph.split(" ") if line_joint else paragraph:
        if lines and len(lines[-1] + line_joint + word) <= width:
            lines[-1] += line_joint + word
        else:
            lines.append(word)
    return line_break.join(lines)


def check_wrapping(format_class, template, paragraph, line_break="\n", line_joint=" "):
    """Wrapping a paragraph, which takes the place of PARAGRAPH in the template, changes no passage's text."""
    expected = texts(read(format_class, template.replace("PARAGRAPH", paragraph), line_joint))
    assert expected
    for width in range(1, len(paragraph)):
        source = template.replace("PARAGRAPH", wrapped(paragraph, width, line_break, line_joint))
        assert texts(read(format_class, source, line_joint)) == expected, source
