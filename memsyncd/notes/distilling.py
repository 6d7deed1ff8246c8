"""Finds in a user's message, in English, what they want remembered."""

import re
from collections.abc import Iterator
from itertools import pairwise

from memsyncd.notes import bullets

_FILLER = r"(?:(?:and|also|but|so|oh|ok|please|thanks|from now on|by the way),? )*"
_OPENING = rf"(?:^|[,;:] | and | but ){_FILLER}"
_I = r"\bi(?: (?:really|much|usually|generally|always|strongly|do))* "
_CUES = [
    (re.compile(pattern + r"\s*(?=\S)", re.IGNORECASE), lead, category)
    for pattern, lead, category in (
        (
            _OPENING + r"(?:(?:can|could|will) you )?(?:please |always )?remember(?: that:? |:)",
            "",
            "instruction",
        ),
        (
            _OPENING + r"(?:remember to|(?:do not|don['’]t) forget (?:that|to)|keep in mind that) ",
            "",
            "instruction",
        ),
        (r"\bmy name is ", "User's name is ", "profile"),
        (_OPENING + r"call me (?!when|if|at|back|later|tomorrow)", "User wants to be called ", "profile"),
        (_I + r"(?:do not|don['’]t|never) want ", "User does not want ", "preference"),
        (_I + r"(?:do not|don['’]t) like ", "User does not like ", "preference"),
        (rf"(?:{_I}|\bi(?:['’]d| would) |{_OPENING})prefer ", "User prefers ", "preference"),
        (_I + r"want ", "User wants ", "preference"),
        (r"\bi always (?!prefer|want)", "I always ", "workflow"),
        (rf"(?:{_OPENING}|\b(?:we|you (?:should|must)) )always ", "Always ", "workflow"),
        (rf"(?:{_OPENING}|\b(?:we|you (?:should|must)) )never (?!mind)", "Never ", "workflow"),
    )
]
_CODE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)|^>[^\n]*", re.MULTILINE | re.DOTALL)
_QUOTED = re.compile(r'`[^`]*`|(?<!\w)"[^"]*"|“[^”]*”')
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\.[a-z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z]\.)(?<!\bvs\.)(?<!\bMrs\.)\s+"
)
_BULLET = re.compile(rf"{bullets.MARKER}\s+")
_MENTION = re.compile(r"@\S*(?:/|\.\w)")
"""Of a file, as agents' prompts allow."""
_CONDITION = re.compile(r"\b(?:if|whether|think|sure|said|says)(?: that)? $", re.IGNORECASE)
_SHORTEST = 2


def distil(message: str) -> Iterator[tuple[str, str]]:
    """Each note with its category. Pasted code, quotations and questions hold none."""
    for line in _unwrapped(_CODE.sub("", message)):
        if line.startswith("@") and not _MENTION.match(line):
            yield from [(line[1:].strip(), "instruction")] * (len(line) > _SHORTEST)
        else:
            ends = [0, *(found.end() for found in _SENTENCE_END.finditer(_masked(line))), len(line)]
            yield from filter(None, (_in_sentence(line[a:b].strip()) for a, b in pairwise(ends)))


def _masked(text: str) -> str:
    return _QUOTED.sub(lambda found: "x" * len(found[0]), text)


def _unwrapped(message: str) -> list[str]:
    """A line goes on from the one above unless it has a cue of its own. A list's items each get its lead."""
    lines, lead = [""], ""
    for line in map(str.strip, message.split("\n")):
        if bullet := _BULLET.match(line):
            lead = lines.pop() + " " if lines[-1].endswith(":") else lead
            lines.append(lead + line[bullet.end() :])
        elif line and lines[-1] and line[0] != "@" and not any(cue.match(line) for cue, _, _ in _CUES):
            lines[-1] += f" {line}"
        else:
            lines.append(line)
            lead = ""
    return lines


def _in_sentence(sentence: str) -> tuple[str, str] | None:
    cues = [(found, lead, kind) for cue, lead, kind in _CUES if (found := cue.search(_masked(sentence)))]
    if not cues:
        return None
    found, lead, category = min(cues, key=lambda cue: cue[0].start())
    before, rest = sentence[: found.start()], sentence[found.end() :].rstrip(".!? ")
    is_asked = sentence.endswith("?") and "you " not in found[0].lower()
    if is_asked or _CONDITION.search(before) or len(rest) < _SHORTEST:
        return None
    # What comes before the cue may be its condition, without which the rule would be a different one.
    is_bare = category == "profile" or re.fullmatch(_FILLER, f"{before.strip()} ".lstrip(), re.IGNORECASE)
    return lead + rest if is_bare else sentence.rstrip(".!? "), category
