"""The parts of a note that a rewording must keep: numbers, dates, names, paths, links and negation."""

import re

from memsyncd.notes import likeness
from memsyncd.notes.words import DATED, UNSPACED

_NUMERALS = {
    word: str(n)
    for n, word in enumerate(re.findall(r"\w+", "two three four five six seven eight nine ten"), 2)
}
_NUMERALS["twice"] = "2"
_NUMERAL = re.compile(rf"(?i)\b(?:{'|'.join(_NUMERALS)})\b")
NUMBER = re.compile(r"\d+(?:[.:/-]\d+)*")
_REFERENCE = re.compile(
    r"(?a)(?<![\w~.@:/-])(?:[\w~.@:-]*+/[\w~.@:/?=&%#-]*\w|\w*+[\w@-]*+(?:\.\w++)+|[^\W_]++_\w+|--\w[\w-]*)|`([^`]{1,80})`"
)
_NAME = re.compile(r"(?<=[\w,;)] )[A-Z]\w+|\b[A-Za-z]+[A-Z]\w*|(?:(?<=called )|(?<=named ))\w+")
_NEGATION = re.compile(
    r"(?i)\b(?:not|no|never|none|nothing|nobody|cannot|without|avoid\w*|forbid\w*|prohibit\w*|dislikes?)\b|n['’]t\b"
    r"|ない|ません|禁止|不要|\b(?:nicht|nie|kein\w*|jamais|nunca)\b"
)
_PAIRS = re.findall(
    r"(\w+)/(\w+)",
    "enable/disable enabled/disabled least/most before/after on/off true/false yes/no min/max minimum/maximum"
    " more/less above/below over/under first/last allow/deny allowed/denied required/optional public/private"
    " include/exclude open/closed start/stop pass/fail",
)
_OPPOSITES = dict(_PAIRS) | {b: a for a, b in _PAIRS}
_CHOICE = re.compile(r"\b(\w++)[^\w ]{0,3} (?:rather than|instead of|over|not|before|after) \W{0,3}(\w+)")
_SENTENCE = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])")
_WORD = re.compile(rf"[^\W_{UNSPACED}]+")


def _numbers(words: str) -> set[str]:
    spelt = _NUMERAL.sub(lambda found: _NUMERALS[found[0].lower()], DATED.sub("", words, count=1))
    return {number.lstrip("0") for number in NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", spelt))}


def is_turned(old: str, new: str) -> bool:
    return old != new and bool(_NEGATION.search(old)) != bool(_NEGATION.search(new))


def is_contradicted(old: str, new: str) -> bool:
    """Whether a number or a negation changed or went."""
    return is_turned(old, new) or not _numbers(old) <= _numbers(new)


def _part_about(old: str, new: str) -> str:
    """Of a much longer note, the sentences that carry on the old one."""
    if len(new) <= 2 * len(old):
        return new
    terms, sentences = likeness.substance(old), _SENTENCE.split(new)
    shares = [len(terms & likeness.substance(each)) for each in sentences]
    about = [each for each, share in zip(sentences, shares, strict=True) if 2 * share > max(shares)]
    return " ".join(about) or new


def has_changed(old: str, new: str) -> bool:
    """Whether the new words say something else, or less. Otherwise they only say it another way."""
    new = _part_about(old, new)
    folded, words = new.casefold(), {word.casefold() for word in _WORD.findall(new)}
    references = (found[1] or found[0] for found in _REFERENCE.finditer(old))
    if is_contradicted(old, new) or any(each.casefold() not in folded for each in references):
        return True
    stems = likeness.terms(new)
    if any(name.casefold() not in words and not likeness.terms(name) <= stems for name in _NAME.findall(old)):
        return True
    return _is_reversed(old, new) or _has_other_name(old, new) or _has_lost_a_sentence(old, new)


def _is_reversed(old: str, new: str) -> bool:
    was, now = (_WORD.findall(each.casefold()) for each in (old, new))
    gone, come = set(was) - set(now), set(now) - set(was)
    if any(b in come for a in gone for b in (_OPPOSITES.get(a), f"un{a}", f"dis{a}", a.removeprefix("un"))):
        return True
    if not (choices := [_CHOICE.search(each.casefold()) for each in (old, new)])[0] or not choices[1]:
        return False
    return choices[0][1] == choices[1][2] != choices[0][2]


def _has_other_name(old: str, new: str) -> bool:
    """As in "Editor: vim", a name in lower case is known by standing last, after words that stayed.

    One that opens a sentence is known by the verb after it.
    """
    was, now = (_WORD.findall(each.casefold()) for each in (old, new))
    if was[:1] != now[:1] and was[1:] == now[1:] and re.match(r"[A-Z]\w+ (?:[a-z]+s|will|can|must) ", old):
        return bool(likeness.telling_terms(was[0]))
    kept = max(len(was) - 1, 1)
    if likeness.label(old) and likeness.label(old) == likeness.label(new) and len(was) < 6:
        kept = len(_WORD.findall(likeness.label(old) or ""))
    ending = likeness.telling_terms(" ".join(was[kept:]))
    return was[:kept] == now[:kept] and bool(ending) and not ending & likeness.terms(new)


def _has_lost_a_sentence(old: str, new: str) -> bool:
    sentences, now = [likeness.telling_terms(each) for each in _SENTENCE.split(old)], likeness.terms(new)
    return len(sentences) > 1 and any(len(each) > 1 and 4 * len(each & now) < len(each) for each in sentences)
