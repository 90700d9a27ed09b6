"""Messages name their remedies as flags. A caller in Python gets them as keywords."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_WITH_VALUES = """
baseline by cluster confidence cost date date-order decimal delimiter dev encoder encoding features find folds group
id ignore input-format label label-separator like max-columns max-depth max-document max-unpacked memory method
metric min-accuracy min-precision min-recall missing model no-worse-than numeric categorical positive predictions
quote reject-unfamiliar seed set sheet task test text threads threshold time time-limit use weight
"""
_SWITCHES = "class-names columns header learning-curve overwrite quote-rows store-rows"
_KEYWORDS = {flag: f"{flag.replace('-', '_')}=" for flag in _WITH_VALUES.split()}
_KEYWORDS |= {flag: f"{flag.replace('-', '_')}=True" for flag in _SWITCHES.split()}
_KEYWORDS |= {"no-header": "header=False", "from": "labelled="}
_CHOICES = "single-label|multi-label|dmy|mdy|ymd|point|comma|label-first|lines|none|auto|newline|words|macro-f1"
_NAMING_A_COLUMN = ("group", "ignore", "label", "sheet")
_PHRASES = {
    "--cost TRUTH ANSWER V": "cost={(truth, answer): v}",
    "repeat --label for each column": "give label= a list of the columns",
    "class for --cost": "cost class",
    "Give DATA to train": "Give data to train",
    "there is no DATA": "there is no data",
    "rows as DATA too": "rows as data too",
    "`sortal train`": "sortal.train",
    "`sortal drift`": "model.drift",
    "`sortal label`": "sortal.Labeller",
    "`sortal audit`": "sortal.audit",
    "`sortal predict`": "model.predict",
    "`sortal evaluate`": "model.evaluate",
}
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# What stands in quotes is the user's own, and is passed over.
_PARTS = (
    rf"(?<!\w)(?:{QUOTED})|{'|'.join(_PHRASES)}|(?<![^\s(])--(?P<flag>[a-z-]+)\b(?![.-]\w)"
    rf"(?:=(?P<number>-?\d+)| (?P<quoted>{QUOTED})| (?P<choice>{_CHOICES}|[\d.]+ ?[kMGT]B)\b"
    r"|(?= (?P<last>\S+?)\.?(?:$|(?<=\.) )))?"
)
_commands_running = 0


@contextmanager
def on_the_command_line() -> Iterator[None]:
    """Leave flags as they are meanwhile, on every thread."""
    global _commands_running
    _commands_running += 1
    try:
        yield
    finally:
        _commands_running -= 1


def in_callers_terms(message: str) -> str:
    if _commands_running or not ("--" in message or "`" in message or "DATA" in message):
        return message
    said, at = [], 0
    for found in re.finditer(_PARTS, message):
        keyword, end = _KEYWORDS.get(found["flag"]), found.end()
        if found.start() < at or (keyword is None and found[0] not in _PHRASES):
            continue
        if keyword is None:
            keyword = _PHRASES[found[0]]
        elif message.endswith("Unknown ", 0, found.start()):  # As in "Unknown --label column".
            keyword, end = keyword.partition("=")[0], found.end("flag")
        elif not keyword.endswith("="):
            end = found.end("flag")
        elif found["last"] and found["flag"] in _NAMING_A_COLUMN:
            keyword, end = keyword + repr(found["last"]), found.end("last")
        else:
            keyword += found["number"] or found["quoted"] or (repr(found["choice"]) if found["choice"] else "")
        said += [message[at : found.start()], keyword]
        at = end
    return "".join(said) + message[at:]
