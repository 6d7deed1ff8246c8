"""Finds in a user's message, in English, what they want remembered."""

import re
from collections.abc import Iterator

_OPENING = r"(?:^|[,;:] | and | but )(?:(?:and|also|but|so|oh|ok|please|from now on|by the way),? )*"
_I = r"\bi(?: (?:really|much|usually|generally|always|strongly|do))* "
_CUES = [
    (re.compile(pattern + r"\s*(?=\S)", re.IGNORECASE), lead, category)
    for pattern, lead, category in (
        (
            _OPENING + r"(?:(?:can|could|will) you )?(?:please |always )?remember(?: that |:)",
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
        (rf"(?:{_OPENING}|\b(?:i|we|you (?:should|must)) )always ", "Always ", "workflow"),
        (rf"(?:{_OPENING}|\b(?:we|you (?:should|must)) )never (?!mind)", "Never ", "workflow"),
    )
]
_CODE = re.compile(r"^(```|~~~).*?(?:^\1|\Z)|^>[^\n]*", re.MULTILINE | re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\b[DM]r\.)(?<!\bM[sr]s\.)\s+")
_MENTION = re.compile(r"@\S*(?:/|\.\w)")
"""Of a file, as agents' prompts allow."""
_CONDITION = re.compile(r"\b(?:if|whether|think|sure|said|says)(?: that)? $", re.IGNORECASE)
_SHORTEST = 2


def distil(message: str) -> Iterator[tuple[str, str]]:
    """Each note with its category. Pasted code, quotations and questions hold none."""
    for line in map(str.strip, _CODE.sub("", message).split("\n")):
        if line.startswith("@") and not _MENTION.match(line):
            yield from [(line[1:].strip(), "instruction")] * (len(line) > _SHORTEST)
        else:
            yield from filter(None, map(_in_sentence, _SENTENCE_END.split(line)))


def _in_sentence(sentence: str) -> tuple[str, str] | None:
    cues = [(found, lead, category) for cue, lead, category in _CUES if (found := cue.search(sentence))]
    if not cues:
        return None
    found, lead, category = min(cues, key=lambda cue: cue[0].start())
    rest, is_request = sentence[found.end() :].rstrip(".!? "), "you " in found[0].lower()
    is_asked = sentence.endswith("?") and not is_request
    if is_asked or _CONDITION.search(sentence[: found.start()]) or len(rest) < _SHORTEST:
        return None
    return lead + rest, category
