"""Tells what a change cost in content: which notes it spoilt, and which live on in quite other words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from memsyncd.notes import likeness
from memsyncd.notes.sequence import Pair

_CUT_MARK = re.compile(
    r"(?i)\s*(?:…|\.\.\.|[\[(<][^\])>]{0,20}truncated[^\])>]{0,20}[\])>]|\b(?:undefined|null|NaN)\b)+$"
)
_PLACEHOLDER = re.compile(r"(?i)(?<=:)([*_]*) (?:[*_]*[(\[<{].*[)\]>}][*_]*|tbd|todo|unknown|n/a|-+|\?+)$")
_NOT_ASCII = re.compile(r"[^ -~]+|\?+|\\[ux][0-9a-fA-F]{2,4}")
_GARBLE = re.compile(r"[\ufffd?]|\\[ux][0-9a-fA-F]{2}|[Â-ï][\x80-\xbfŒ-ƒˆ˜–-›€™]")
_NUMBER = re.compile(r"\d+")
_ENDING = 150
_OPENING = 6
_MOST_TRIED = 20


def is_spoilt(old: str, new: str) -> bool:
    """Whether the new words are only the old ones cut short, blanked or garbled."""
    stub = new[:-_ENDING] + _PLACEHOLDER.sub(r"\1", _CUT_MARK.sub("", new[-_ENDING:]))
    if len(stub) < len(old) and old.startswith(stub):
        is_mid_word = old[len(stub)].isalnum() and stub[-1:].isalnum()
        return is_mid_word or stub != new or stub.rstrip("*_").endswith(":") or 3 * len(stub) < 2 * len(old)
    if (
        len(old) == len(new)
        and old != new
        and all(a == b or b in "?\ufffd" for a, b in zip(old, new, strict=True))
    ):
        return True
    if old in new and new.count("\\n") > old.count("\\n") + 1:
        return True  # The whole file on one line, with its line breaks escaped.
    is_worse = len(_GARBLE.findall(new)) > len(_GARBLE.findall(old)) and not old.isascii()
    return is_worse and _skeleton(old) == _skeleton(new)


def _skeleton(words: str) -> str:
    return "".join(_NOT_ASCII.sub("", words).split())


def spoilt_copies(removed: Sequence[str], added: Sequence[str]) -> Iterator[Pair]:
    """For notes too far gone to be matched. The same junk in the place of several counts too."""
    openings: dict[str, list[int]] = {}
    for i, words in enumerate(removed):
        openings.setdefault(_skeleton(words)[:_OPENING], []).append(i)
    repeats, taken = Counter(added), set[int]()
    for j, words in enumerate(added):
        near = [
            *openings.get(_skeleton(words)[:_OPENING], [])[:_MOST_TRIED],
            *range(j, min(j + 1, len(removed))),
        ]
        is_junk = repeats[words] > 2 and 2 * repeats[words] > len(added)
        for i in near:
            if i not in taken and (is_junk or is_spoilt(removed[i], words)):
                taken.add(i)
                yield i, j
                break


def carried_on(removed: Sequence[str], written: Sequence[str]) -> set[int]:
    """The removed notes whose substance is in one or two of the written ones.

    Less is asked where about as much was written as went, since a paraphrase keeps few words.
    """
    is_rewrite = 3 * sum(map(len, written)) > 2 * sum(map(len, removed)) and 3 * len(written) > len(removed)
    old, new = ([likeness.substance(words) for words in side] for side in (removed, written))
    counts = Counter(chain.from_iterable(old))
    template = {term for term, count in counts.items() if count > 1 and 2 * count > len(old)}
    own = {i: terms - template for i, terms in enumerate(old)}
    shared: dict[int, list[frozenset[str]]] = {}
    for i, j in likeness.candidates(own, dict(enumerate(new))):
        shared.setdefault(i, []).append(own[i] & new[j])
    least = 1 / 3 if is_rewrite and len(removed) > 2 else 2 / 3
    return {i for i, parts in shared.items() if len(parts[0].union(*parts[1:2])) >= least * len(own[i])}


def is_plainly_reworded(old: str, new: str) -> bool:
    """Two lines of one pattern, by two writers, can be as alike as two wordings."""
    was, now = likeness.telling_terms(old), likeness.telling_terms(new)
    has_label = likeness.label(old) and likeness.label(old) == likeness.label(new)
    is_extended = was and now and (was <= now or now <= was) and len(old.split()) != len(new.split())
    only_values = _NUMBER.sub("", old) == _NUMBER.sub("", new)
    return bool(has_label or is_extended or only_values) or 5 * len(was & now) > 4 * len(was | now)
