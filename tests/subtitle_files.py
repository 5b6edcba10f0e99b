"""The lines of a file with some cues, in each format of subtitles."""

import json


def _each(template, *header):
    def lines(cues):
        filled = (template.format(at=at, cue=cue) for at, cue in enumerate(cues, 10))
        return [*header, *filled]

    return lines


SUBTITLES = {
    "a.srt": _each("{at}\n00:00:{at},000 --> 00:00:{at},900\n<i>{cue}</i>\n"),
    "srt.txt": _each("{at}\r\n00:00:{at},000 --> 00:00:{at},900\r\n{cue}\r\n"),
    "a.vtt": _each("00:{at}.000 --> 00:{at}.900 align:start\n<v Lan>{cue}\n", "WEBVTT", ""),
    "a.sbv": _each("0:00:{at}.000,0:00:{at}.900\n{cue}\n"),
    "a.ass": _each("Dialogue: 0,0:00:{at}.00,0:00:{at}.90,Default,,0,0,0,,{{\\an8}}{cue}", "[Script Info]", "[Events]"),
    "a.lrc": _each("[00:{at}.00]{cue}", "[ti:Song]"),
    "a.sub": _each("{{{at}0}}{{{at}9}}{cue}"),
    "ttml.xml": _each('<p begin="{at}s" end="{at}.9s">{cue}</p>', '<tt xmlns="http://www.w3.org/ns/ttml">'),
    "a.smi": _each("<SYNC Start={at}000><P Class=CC>{cue}", "<SAMI><BODY>"),
    "transcript.txt": _each("0:{at}\n{cue}"),
    "whisper.txt": _each("[00:{at}.000 --> 00:{at}.900]  {cue}"),
    "audacity.txt": _each("{at}.000000\t{at}.900000\t{cue}"),
    "seconds.txt": _each("[{at}.00s -> {at}.90s] {cue}"),
    "whisper.tsv": _each("{at}000\t{at}900\t{cue}", "start\tend\ttext"),
    "cues.json": lambda cues: [json.dumps([{"text": cue, "start": 1.5, "duration": 2} for cue in cues])],
}
