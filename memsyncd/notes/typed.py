"""Text that a person or an agent hands in, made ready to stand as notes."""

import re
import textwrap
from collections.abc import Iterator

from memsyncd.errors import BadRequest
from memsyncd.notes import bullets
from memsyncd.notes.document import BOM, is_utf8, newline_of
from memsyncd.notes.sequence import match

BULLET = re.compile(rf"[ \t]*{bullets.MARKER}(?:[ \t]+|$)")
SIGN = re.compile(rf"[ \t]*{bullets.SIGN}(?:[ \t\xa0]+|$)")
"""A bullet that says nothing itself, as a number may."""
_HEADING = re.compile(r"#{1,6} ")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")


def clean(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise BadRequest("that text is not valid UTF-8", "check its encoding, or your terminal's") from error
    if "\0" in text:
        raise BadRequest("that text holds a NUL", "take it out, or save it as UTF-8")
    return "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", text)).strip("\n")


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def unbulleted(text: str, marker: re.Pattern[str] = SIGN) -> str:
    if not (bullet := marker.match(text)):
        return text
    first, _, rest = text[bullet.end() :].partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def is_list(text: str) -> bool:
    """Whether it is several bulleted notes, side by side."""
    outermost = [line for line in textwrap.dedent(clean(text)).split("\n") if line[:1].strip()]
    return len(outermost) > 1 and all(map(BULLET.match, outermost))


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Each line with those indented under it, and whether it is a heading or code, which takes no bullet."""
    lines, start = textwrap.dedent(clean(text)).split("\n"), 0
    while start < len(lines):
        first, end = lines[start], start + 1
        if fence := _FENCE.match(first):
            while end < len(lines) and not re.fullmatch(rf" {{0,3}}{fence[0]}+", lines[end]):
                end += 1
            yield "\n".join([*lines[start:end], fence[0]]), True
            end += 1
        elif _HEADING.match(first):
            yield first, True
        else:
            while first and end < len(lines) and lines[end][:1] in " \t":
                end += 1
            bulleted = first if SIGN.match(first) else f"- {first}"
            if note := unbulleted("\n".join([bulleted, *lines[start + 1 : end]])):
                yield note, False
        start = end


def for_typing(content: bytes) -> str:
    """As a text box holds it: no BOM, and LF between lines."""
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))


def retyped(content: bytes, text: str) -> bytes:
    """The file after `text` was typed over `for_typing(content)`."""
    old = content.removeprefix(BOM).splitlines(keepends=True)
    return BOM * content.startswith(BOM) + over_lines(old, text, newline_of(content), b"\r\n")


def over_lines(old: list[bytes], text: str, newline: bytes, unseen: bytes | None) -> bytes:
    """Lines that stayed keep their very bytes. `unseen` is what the typist did not see at their ends."""
    new, lines = re.split(r"\r\n?|\n", text), []
    places = match(new, [line.rstrip(unseen).decode(errors="replace") for line in old])
    is_text = is_utf8(b"".join(old))
    for number, (line, place) in enumerate(zip(new, places, strict=True)):
        if place < 0 and "\ufffd" in line and not is_text:
            raise BadRequest("that line holds bytes that are not UTF-8", "type over each \ufffd in it")
        raw = old[place] if place >= 0 else line.encode(errors="replace")
        if place < 0 and len(new) == len(old):
            raw += old[number][len(old[number].rstrip(unseen)) :].rstrip(b"\r\n")  # Such as a hard break.
        lines.append(raw if raw.endswith((b"\r", b"\n")) else raw + newline)
    return b"".join([*lines[:-1], lines[-1].rstrip(b"\r\n")])
