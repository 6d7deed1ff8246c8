"""Finds a secret by the shape of its sentence: a word for a credential, near a value that is no word."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from math import inf

from memsyncd.notes import credential_words as words
from memsyncd.notes.value_shapes import Shape, has_symbol, shape_of

_REACH = 200
"""In bytes, to either side of the word."""
_NEAR, _CLOSE = 100, 45
"""In characters, for a value that is plainly no word, and for one that might be a name or a number."""

_PASSWORD, _LOGIN, _KEY, _PIN, _CODE, _LOCK = map(
    words.pattern, (words.PASSWORD, words.LOGIN, words.KEY, words.PIN, words.CODE, words.LOCK)
)
_SECRET = re.compile(r"secret|\bpw\b|\bpass\b")
_STEMS = {
    form.encode().lower()
    for stem in (*words.PASSWORD, *words.LOGIN, *words.KEY, *words.PIN, *words.CODE)
    for form in (stem, stem.capitalize(), stem.upper())
}
_STEMS -= {longer for stem in _STEMS for longer in _STEMS if stem in longer and stem != longer}
_ASCII_STEMS = [stem for stem in _STEMS if stem.isascii()]

_NOTE_BREAK = re.compile(rb'\n(?![ \t]+[^\s*+|#-])|\\n|",\s*"')
_CHARACTER = r"[!#-&*+\-./0-9:=?-Z^_a-z~\u00c0-\u024f\u0370-\u04ff]"
_TOKEN = re.compile(
    rf"\d{{3,4}}(?: \d{{3,4}}){{1,3}}\b|{_CHARACTER}{{4,}}(?:(?<=\w)[\"'](?=\w*\d){_CHARACTER}+)?"
)
_MAY_BE_VALUE = re.compile(r"[\d!@#$%^&]|\w\*\w")
_LABEL = re.compile(r"(?:\*\*)?(?:[^\W\d][\w.-]*[:=](?=[^=/])|-p(?=[A-Z]))*(?:\*\*)?")
_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^&#]*[^&#.])")
NOT_SECRET = re.compile(
    r"(?i)(?:cache|primary|foreign|sort|partition|idempotency|public|publishable|project|issue|dedup\w*"
    r"|lookup|host|object|storage|site)[ _-]?key|key[ _-]?(?:id|alias|name)|fingerprint|thumbprint|checksum"
    r"|digest|öffentlich|publique|pública|pubblica|публичн|公開鍵|公钥|empreinte|huella"
)
_OTHER_CODE = re.compile(r"(?:error|exit|status|zip|post|postal|fehler|area)\W?code|(?:code|código) postal")
_NAMES_OTHER = re.compile(
    r"(?:\b(?:id|sha\d*|hash|commit|rev|revision|pinned to|ticket|issue|pr|order|build|version|port|name|user"
    r"|username|account|field|ending|unit|room|ext|extension|error|model|host|branch|ssid|network)"
    r"|_id|nummer|коммит\w*)(?: is)?[\s:=#`\"'*(]*$"
)
_LINK = re.compile(
    r"(?:[:=/|→>—–：]|\s-p?|[はが为是為는은]|\b(?:is|are|it's|to|with|using|enter|type|use|punch in"
    r"|ist|lautet|auf|mit|est|avec|es|con|com|é|è|är|er|je|это|на))"
    r"(?: (?:now|just|still|simply|jetzt|nun|maintenant|désormais|ahora|agora|ora|nu|теперь))?"
    r"[\s`\"'*「«“„]*$|[\"「«“„]$"
)
_LINK_AFTER = re.compile(
    r"[\s`\"'*」»”]*(?:[—–=(-]|[はが是]|(?:is|as|opens|unlocks|ist|als|est|comme|es|como|é|è|to|är|это)\b)"
)
_PHRASE = re.compile(
    r"[\"`«“„「]\s?([^\W\d_]+(?:[ .-][^\W_]+){2,23}[!?]?)\s?[\"`»”“」]"
    r"|(?:[:：=>|]| is) ([^\W\d_]{3,}(?:[ .-][^\W\d_]{3,}){3,23}!?)(?:\.?\s*$| [(|]|[,;])"
)
_PROSE = re.compile(
    r"\b(?:the|an?|in|of|to|is|and|not|for|from|with|see|ask|use|your|\w+ed|must|only|never|every|per|pass\w*"
    r"|invalid|wrong|least|minimum|der|die|das|und|im|nur|nicht|les?|la|des?|dans|voir|pas|el|los|en|del|ver"
    r"|no|na|il|het|van|zie|nie|len|min|max|env|md|txt|py|js|com|org)\b"
)


def spans(content: bytes, lower: bytes) -> Iterator[tuple[int, int, str]]:
    for start, end in _passages(content, lower):
        text = content[start:end].decode(errors="surrogateescape")
        for first, last, kind in _Sentence(text).secrets():
            offset, size = (
                len(part.encode(errors="surrogateescape")) for part in (text[:first], text[first:last])
            )
            yield start + offset, start + offset + size, kind


def _passages(content: bytes, lower: bytes) -> Iterator[tuple[int, int]]:
    """The part of its note around each word that may name a credential. None cuts a value in two."""
    hits = []
    for stem in _ASCII_STEMS if content.isascii() else _STEMS:
        at = -1
        while (at := lower.find(stem, at + 1)) >= 0:
            hits.append(at)
    covered = 0
    for at in sorted(hits):
        if at >= covered:
            start, end = max(0, at - _REACH), at + 2 * _REACH
            before = [each.end() for each in _NOTE_BREAK.finditer(content, start, at + 1) if each.end() <= at]
            start = before[-1] if before else start and max(start, content.find(b" ", start, at))
            if after := _NOTE_BREAK.search(content, at, end):
                end = covered = after.start()
            else:
                end = end if end >= len(content) else max(at, content.rfind(b" ", at, end))
                covered = at + _REACH
            yield start, end


class _Sentence:
    def __init__(self, text: str) -> None:
        self._text, self._lower = text, text.replace("İ", "i").lower()
        self._places: dict[re.Pattern[str], list[tuple[int, int]]] = {}

    def secrets(self) -> Iterator[tuple[int, int, str]]:
        for start, end in self._values():
            shape = shape_of(self._text[start:end])
            if shape and not self._is_named_otherwise(start) and (kind := self._kind_of(shape, start, end)):
                yield start, end, kind
        for found in _PHRASE.finditer(self._text):
            start, end = found.span(found.lastindex or 0)
            is_near = self._gap(_PASSWORD, start, end) <= _CLOSE and not _PROSE.search(self._lower[start:end])
            if is_near and self._is_linked(start, end):
                yield start, end, "a passphrase"

    def _values(self) -> Iterator[tuple[int, int]]:
        for found in _TOKEN.finditer(self._text):
            token, at = found[0], found.start()
            if not _MAY_BE_VALUE.search(token):
                continue
            if "://" in token or (token[0] in "/?" and "=" in token):
                for each in _PARAMETER.finditer(token):
                    if _KEY.search(name := each[1].lower()) or _PASSWORD.search(name):
                        yield at + each.start(2), at + each.end(2)
            elif label := _LABEL.match(token):
                yield at + label.end(), at + max(label.end(), len(token.rstrip(".:?").removesuffix("**")))

    def _kind_of(self, shape: Shape, start: int, end: int) -> str | None:
        if shape in (Shape.DIGITS, Shape.CODE, Shape.RANDOM) and self._is_code(shape, start, end):
            return "a PIN or code"
        password, login, key = (self._gap(each, start, end) for each in (_PASSWORD, _LOGIN, _KEY))
        is_linked, is_odd = self._is_linked(start, end), has_symbol(self._text[start:end])
        match shape:
            case Shape.RANDOM:
                is_near = min(password, key) <= _NEAR or (login <= _CLOSE and is_linked)
                return "a key or token" if is_near and not self._is_of_a_public_key else None
            case Shape.PASSWORD:
                fits = (
                    password <= _NEAR
                    or (login <= _NEAR and (is_odd or self._is_second_of_a_pair(start)))
                    or (login <= _CLOSE and is_linked)
                )
                fits = fits or (key <= _CLOSE and is_linked and is_odd and not self._is_of_a_public_key)
            case Shape.DIGITS:
                fits = password <= _CLOSE and is_linked and not self._text[end:].strip(" .`*。です\r")
            case _:
                fits = (password <= _CLOSE and is_linked) or (
                    login <= _CLOSE and self._is_second_of_a_pair(start)
                )
        is_next = shape is not Shape.DIGITS and min(password, self._gap(_SECRET, start, end)) <= 3
        return "a password" if fits or is_next else None

    def _is_code(self, shape: Shape, start: int, end: int) -> bool:
        pin, code = self._gap(_PIN, start, end), self._gap(_CODE, start, end)
        if self._is_of_another_code or re.fullmatch(r"(?:19|20)\d\d", self._text[start:end]):
            return pin <= 4 and not self._is_of_another_code
        is_near = (pin <= _CLOSE and shape is not Shape.RANDOM) or (
            code <= _CLOSE and self._gap(_LOCK, start, end) <= _NEAR
        )
        return is_near and (min(pin, code) <= 3 or self._is_linked(start, end))

    @cached_property
    def _is_of_a_public_key(self) -> bool:
        return bool(NOT_SECRET.search(self._text))

    @cached_property
    def _is_of_another_code(self) -> bool:
        return bool(_OTHER_CODE.search(self._lower))

    def _is_second_of_a_pair(self, start: int) -> bool:
        return bool(re.search(r"(?:\w / |key\b[^:]*: )`?$", self._lower[max(0, start - _CLOSE) : start]))

    def _is_named_otherwise(self, start: int) -> bool:
        """In "the password for the account is", the last noun does not say what the value is."""
        if not _NAMES_OTHER.search(self._lower, max(0, start - 20), start):
            return False
        before = self._lower[max(0, start - _CLOSE - 20) : start]
        named = _PASSWORD.search(before) or _PIN.search(before) or _KEY.search(before) or _CODE.search(before)
        return not (named and re.match(r"\w* (?:for|of|on|to) [^,;(]*(?::| is)\W*$", before[named.end() :]))

    def _gap(self, names: re.Pattern[str], start: int, end: int) -> float:
        """How far the closest such word is from the value."""
        if (found := self._places.get(names)) is None:
            found = self._places[names] = [each.span() for each in names.finditer(self._lower)]
        at = bisect_right(found, (start, start))
        outside = ((a, b) for a, b in found[max(0, at - 2) : at + 3] if b <= start or a >= end)
        return min((max(start - b, a - end) for a, b in outside), default=inf)

    def _is_linked(self, start: int, end: int) -> bool:
        text = self._lower
        return bool(_LINK.search(text, max(0, start - 20), start) or _LINK_AFTER.match(text, end))
