"""Tell subtitles, lyrics and timed transcripts. Their cues are parts of sentences, so they are no clean text."""

import re
from collections.abc import Collection, Sequence

from gecforge.schemas.exceptions import GecforgeError

_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,:]\d{1,3})?"
_EXACT_TIME = r"\d{1,2}:\d\d[:.,]\d[\d:.,]+"
# The line above a cue of SRT, WebVTT or SBV.
CUE_TIMES = re.compile(rf"^{_EXACT_TIME}(?: *-{{1,2}}> *{_EXACT_TIME}.*|,{_EXACT_TIME})", re.MULTILINE)
# The fields before the text of an event of ASS or SSA.
EVENT_FIELDS = re.compile(r"^(?:Dialogue|Comment): ?(?:Marked=)?\d+,(?:[^,\n]*,){8}", re.MULTILINE)
# The seconds before a cue of Audacity's labels, or of a speech recogniser's output.
CUE_SECONDS = re.compile(r"^\[?\d+[.,]\d+s?(?:\s+| *-+> *)\d+[.,]\d+s?\]?\s", re.MULTILINE)
_SURE_SIGNS = {
    "WebVTT subtitles": re.compile("WEBVTT"),
    "SRT or SBV subtitles": CUE_TIMES,
    "ASS or SSA subtitles": re.compile(rf"\[Script Info\]|{EVENT_FIELDS.pattern}"),
    "TTML or SAMI subtitles": re.compile(r"(?=<).{0,2000}?<(?:p|sync|text) [^<>]*\b(?:begin|start)=", re.IGNORECASE),
}
# Prose may have a few such lines, as a timetable does. So these count only if many lines have them.
_COMMON_SIGNS = {
    "LRC lyrics": re.compile(rf"\[{_TIME}\]"),
    "MicroDVD subtitles": re.compile(r"\{\d+\}\{\d*\}|\[\d+\]\[\d+\]"),
    "a timed transcript": re.compile(rf"[\[(]?{_TIME}(?:[\])]|$| *-*>| ?[-–] ?{_TIME})|\d+:\d\d:\d\d|\d\d:\d\d\s"),
}
_LEAST_SHARE = 0.15
_STARTS = {"start", "begin", "start_time", "starttime", "start_ms", "start time"}
_ENDS = {"end", "dur", "duration", "end_time", "endtime", "end_ms", "end time"}


def subtitle_kind(lines: Sequence[str]) -> str | None:
    """What a file is, if its first lines are those of subtitles. The lines are stripped, and none is empty."""
    for name, sign in _SURE_SIGNS.items():
        if any(map(sign.match, lines)):
            return name
    for name, sign in _COMMON_SIGNS.items():
        if sum(bool(sign.match(line)) for line in lines) >= max(2, _LEAST_SHARE * len(lines)):
            return name
    # A table of scores may have such rows too, but it starts with a header.
    return "labels timed in seconds" if lines and CUE_SECONDS.match(lines[0]) else None


def has_time_columns(columns: Collection[str]) -> bool:
    """Whether a record has a start and an end, as the cues that speech recognisers write do."""
    return not _STARTS.isdisjoint(columns) and not _ENDS.isdisjoint(columns)


def subtitles_refused(name: str, kind: str) -> GecforgeError:
    """The error for a file of cues that was given as clean text."""
    return GecforgeError(
        f"{name}: it holds {kind}, whose cues are parts of sentences; join them into whole sentences first. "
        "If each line or row is whole already, name its format with --format"
    )
