"""Links the notes before a change to those after it, over all of its files.

The surest evidence goes first: ids, words that stand once, the parents of what is linked, equal words under
linked parents, and at last resemblance.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping

from memsyncd.model import Key
from memsyncd.notes import sequence
from memsyncd.notes.forest import Forest
from memsyncd.notes.links import Links
from memsyncd.notes.note import Kind, Note

Signature = Callable[[Forest, int], Hashable]


def match(
    old: Forest, new: Forest, known: Mapping[int, int] = {}, *, loose: bool = False, is_apart: bool = False
) -> Links:
    """`known` holds links that history has settled, with -1 for a note that is gone.

    `loose` is for a change that is known to put wordings in the place of others, however unlike they are.
    `is_apart` is for notes whose positions say nothing, because they come from different changes.
    """
    links = Links(old, new)
    for i, j in known.items():
        if j < 0:
            links.closed.add(i)
        elif links.source[j] < 0:
            links.link(i, j)
        else:
            links.blends.append((i, j))
    _link_appended_files(links, known)
    if not _is_done(links):
        _link_once(links, lambda forest, n: forest.notes[n].identity)
        _link_once(links, _words_in_file)
        _link_between_files(links)
        _follow_structure(links)
    if not _is_done(links):
        from memsyncd.notes.rewordings import Rewordings  # Not needed where notes only came or went.

        Rewordings(links).link(is_apart)
        _follow_structure(links)
        _link_moved_repeats(links)
        for gone, come in links.replacements() if loose else ():
            for i, j in zip(gone, come, strict=True) if len(gone) == len(come) else ():
                links.link(i, j)
    if not is_apart and any(links.changed()) and any(links.unlinked()) and _has_new_words(links):
        from memsyncd.notes.rewordings import Rewordings

        Rewordings(links).blend()
    return links


def match_alone(old: Iterable[Note], new: Iterable[Note], *, is_apart: bool = False) -> list[sequence.Pair]:
    """For notes that are known only by their words. Returns the linked places in the two lists."""

    def forest(notes: Iterable[Note]) -> Forest:
        return Forest(
            {Key(): [each._replace(number=n, parent=-1, identity=None) for n, each in enumerate(notes)]}
        )

    image = match(forest(old), forest(new), is_apart=is_apart).image
    return [(i, j - 1) for i, j in enumerate(image[1:]) if j > 0]


def _is_done(links: Links) -> bool:
    return -1 not in links.image or -1 not in links.source


def _has_new_words(links: Links) -> bool:
    return -1 in links.source or any(map(links.is_reworded, links.changed()))


def _sort(note: Note) -> Kind | None:
    """Notes of one sort can be linked. Whether a note is a bullet, a row or a paragraph is only layout."""
    return None if note.is_content else note.kind


def _words(note: Note) -> Hashable:
    if note.kind is Kind.FRONT_MATTER:
        return note.kind  # A file has one, whatever it says.
    return note.identity or (note.words if note.is_content else (note.kind, note.words))


def _words_in_file(forest: Forest, position: int) -> Hashable:
    note = forest.notes[position]
    if note.kind is Kind.RULE:
        return None
    return forest.key_of(position), _words(note)


def _link_appended_files(links: Links, known: Mapping[int, int]) -> None:
    """Links each file to itself, and all notes of one that has only grown at its end or stayed as it was."""
    old, new = links.old, links.new
    for key, was in old.files.items():
        if key not in new.files:
            continue
        i, j, now = old.roots[key], new.roots[key], new.files[key]
        is_prefix = was is now or was == now[: len(was)]
        size = 1 + len(was) if is_prefix else 1
        if known:
            for a, b in zip(range(i, i + size), range(j, j + size), strict=True):
                if a not in known and links.source[b] < 0:
                    links.link(a, b)
        else:
            links.image[i : i + size], links.source[j : j + size] = range(j, j + size), range(i, i + size)
            if is_prefix:
                links.unchanged[key] = len(was)


def _groups(forest: Forest, positions: Iterable[int], signature: Signature) -> dict[Hashable, list[int]]:
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for position in positions:
        if (mark := signature(forest, position)) is not None:
            groups[mark].append(position)
    return groups


def _link_once(links: Links, signature: Signature) -> None:
    """Links the notes whose signature stands once on each side."""
    gone, come = links.unlinked()
    if arrivals := _groups(links.new, come, signature) if gone else {}:
        for mark, (i, *others) in _groups(links.old, gone, signature).items():
            if not others and len(partners := arrivals.get(mark, [])) == 1:
                links.link(i, partners[0])


def _link_between_files(links: Links) -> None:
    """Words that both gave way and took over somewhere may be two copies of a note, each being reworded."""
    if len(links.old.files.keys() | links.new.files.keys()) == 1:
        return
    replaced = [run for run in links.replacements() if len(run[0]) == len(run[1])]
    old, new = links.old.notes, links.new.notes
    doubtful = {_words(old[i]) for gone, _ in replaced for i in gone}
    doubtful &= {_words(new[j]) for _, come in replaced for j in come}

    def signature(forest: Forest, position: int) -> Hashable:
        note = forest.notes[position]
        return None if not note.is_content or _words(note) in doubtful else _words(note)

    _link_once(links, signature)


def _follow_structure(links: Links) -> None:
    if not _is_done(links):
        _link_parents(links)
        _link_children(links)


def _link_parents(links: Links) -> None:
    """A heading, table head, outer note or file is known by what stands under it."""
    old, new = links.old, links.new
    for i in reversed(links.unlinked()[0]):
        below = [j for child in old.children.get(i, ()) if (j := links.image[child]) >= 0]
        for j, votes in Counter(new.parents[each] for each in below).most_common(1):
            was, now = old.notes[i], new.notes[j]
            if links.source[j] >= 0 or _sort(was) is not _sort(now):
                continue
            sizes = len(old.children[i]), len(new.children[j])
            is_most = 4 * votes > sum(sizes) or (was.is_frame and votes == min(sizes) == len(below))
            if was.words == now.words or is_most:
                links.link(i, j)


def _link_children(links: Links) -> None:
    """Under linked parents, equal words are the same note, and position tells repeats apart."""
    old, new = links.old, links.new
    waiting = sorted({old.parents[i] for i in links.unlinked()[0]} - {-1})
    counts = [Counter(note.words for note in forest.notes) for forest in (old, new)] if waiting else []

    def mark(side: int, position: int) -> Hashable:
        forest, partner = ((old, links.image), (new, links.source))[side]
        if partner[position] >= 0:
            return partner[position] if side else position
        if not side and position in links.closed:
            return position
        note = forest.notes[position]
        if note.kind is Kind.RULE and partner[position + 1 : position + 2] > [-1]:
            return Kind.RULE, mark(side, position + 1)  # It opens the entry below it.
        if position in forest.children and max(each[note.words] for each in counts) > 1:
            # In a log whose entries repeat their headings, an entry with notes of its own is another entry.
            under = forest.words_under(position)
            if any(counts[side][words] == 1 and not counts[1 - side][words] for words in under):
                return (_words(note), None) if _is_only(forest, position) else (_words(note), under)
        return _words(note), None

    for parent in waiting:
        if links.image[parent] < 0:
            continue
        was, now = old.children[parent], new.children.get(links.image[parent], [])
        places = sequence.match([mark(0, i) for i in was], [mark(1, j) for j in now])
        for i, place in zip(was, places, strict=True):
            if place >= 0 and links.image[i] < 0:
                links.link(i, now[place])
        # What is left has changed its order.
        rest = _groups(new, (j for j in reversed(now) if links.source[j] < 0), lambda _, j: mark(1, j))
        for i in was if rest else ():
            if links.image[i] < 0 and (partners := rest.get(mark(0, i))):
                links.link(i, partners.pop())


def _is_only(forest: Forest, position: int) -> bool:
    """Whether none of its nearest siblings has its words."""
    siblings = forest.children[forest.parents[position]]
    place, words = bisect_left(siblings, position), forest.notes[position].words
    return sum(forest.notes[each].words == words for each in siblings[max(place - 4, 0) : place + 5]) == 1


def _link_moved_repeats(links: Links) -> None:
    """The boilerplate of an entry that went is not the same boilerplate in an entry that came."""
    old, new = links.old, links.new
    gone, come = links.unlinked()
    arrivals = _groups(new, reversed(come), lambda forest, j: _words(forest.notes[j]))
    for i in gone:
        if old.notes[i].is_content and (partners := arrivals.get(_words(old.notes[i]))):
            parents = links.image[old.parents[i]], links.source[new.parents[partners[-1]]]
            if max(parents) >= 0:
                links.link(i, partners.pop())
