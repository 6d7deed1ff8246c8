"""Which words of a note a rewording changed."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from memsyncd.notes.sequence import shared_start

_WORD = re.compile(r"\s+|[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+")
_LONGEST = 600
"""In words and spaces, after what both begin and end with. Beyond it the comparison would be slow."""


def stretches(before: str, after: str) -> Iterator[tuple[str, str, str]]:
    """What stayed, then what went and what came in its place, again and again."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    start, end = "".join(new[:head]), "".join(new[len(new) - tail :])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _LONGEST:
        old, new = ["".join(old)], ["".join(new)]
    spans: list[list[int]] = []
    for step, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if step == "equal":
            continue
        if spans and not "".join(new[spans[-1][3] : b]).strip():
            spans[-1][1], spans[-1][3] = a_end, b_end
        else:
            spans.append([a, a_end, b, b_end])
    done = 0
    for a, a_end, b, b_end in spans:
        yield start + "".join(new[done:b]), "".join(old[a:a_end]), "".join(new[b:b_end])
        start, done = "", b_end
    yield start + "".join(new[done:]) + end, "", ""
