"""Finds what looks like a credential. A value must look real, because docs are full of fakes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memsyncd.notes import sentences


class Secret(NamedTuple):
    kind: str
    value: bytes
    line: int


# Each pattern starts with a literal, which lets the regex engine skip ahead at the speed of a memory scan.
_TOKENS = {
    "an Anthropic key": rb"sk-ant-[\w-]{20,}",
    "an OpenAI key": rb"sk-(?!ant-)(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "a GitHub token": rb"g(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})",
    "a GitLab token": rb"glpat-[\w-]{20,}",
    "an AWS key": rb"A(?:KIA|SIA)[A-Z0-9]{16}\b",
    "a Slack token": rb"x(?:ox[abeprs]|app)-[A-Za-z0-9-]{16,}",
    "a Slack webhook": rb"hooks\.slack\.com/(?:services|workflows)/[A-Za-z0-9/]{24,}",
    "a Google key": rb"AIza[\w-]{35}",
    "a Stripe key": rb"sk_live_[A-Za-z0-9]{20,}",
    "a Hugging Face token": rb"hf_[A-Za-z0-9]{32,}",
    "an npm token": rb"npm_[A-Za-z0-9]{36}",
    "a PyPI token": rb"pypi-AgE[\w-]{40,}",
    "a signed token": rb"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{16,}",
}
_TOKEN_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _TOKENS.items()}
_BREAK = rb"(?:[\s>]|\\[nr])++"
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:%(gap)s[\w-]+: [^\n\\]*){0,6}"
    rb"(?:(?:%(gap)s)?[A-Za-z0-9+/=]{16,}+)++"
    rb"(?:(?:%(gap)s[A-Za-z0-9+/=]++){0,3}(?:%(gap)s)?-----END [A-Z0-9 ]{0,40}-----)?" % {b"gap": _BREAK}
)
_URL_PASSWORD = re.compile(rb"://([^\s:/@\"'`]{0,100}):([^\s/\"'`]{4,200})@[\w\[]")
_LINK = (
    rb"(?:[\\\"'`*]{0,3}[ \t]{0,3}(?:[:=]>?|\xef\xbc\x9a)|(?: (?:for|of|to|on|in)(?: [^\s,;]{1,40}){1,4}?)?"
    rb" (?:is|was|(?:changed|set|reset) to)(?: now| still| set to)?:?(?:\r?\n(?= )|(?= ))|(?P<bare> \|?))"
)
_VALUE = (
    rb"[* \t]{0,8}(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{4,200}?)\\?(?P=quote)"
    rb"|(?P<value>(?:(?!&[\w.-]+=)[^\s\\]){4,200}))"
)
_PASSWORDS = [
    re.compile(name + _LINK + _VALUE) for name in (rb"pass(?:word|wd|phrase|code)", rb"_p(?:ass|wd?)")
]
_NAMED_KEYS = [re.compile(name + _LINK + _VALUE) for name in (rb"key(?<!hotkey)", rb"token", rb"secret")]
_BEARER = re.compile(rb"bearer(?P<bare> )" + _VALUE)
_PLACEHOLDER = re.compile(
    rb"(?i:x{4}|\*{3}|\.\.\.|\xe2\x80\xa6|your|example|placeholder|redacted|change.?me|dummy|://)"
    rb"|(?i:^(?:my|the|db)?[_-]?(?:pass(?:word|wd)?|secret|token|pwd|key)$)"
    rb"|^(?:[<\[{(]|\$[{(]|%\w+%|~/|\.{1,2}/|[A-Z]:[/\\]|/[a-z]+/|\$(?:[A-Z0-9_]+|[a-z_]+)$)"
    # Code: a variable, a call, an attribute or a type. Then a range of lengths, and an encoding.
    rb"|^(?:[A-Z]+(?:_[A-Z]+)+$|[A-Za-z_.]+[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|(?i:str|string)\W*$)"
    rb"|^\d{1,3}-\d{1,3}$|(?i:^(?:base64|sha-?\d|md5|argon2|pbkdf2|[bs]crypt))"
)
_ABOUT_A_PASSWORD = re.compile(
    rb"[a-z-]*(?:ed|ing|ly|able|ive|less)|none|null|true|false|empty|blank|unset|optional|string|text|wrong"
    rb"|kept|sent|read|held|lost|never|always|only|also|still|same|that|this|what|with|from|under|inside|there"
    rb"|(?:in)?(?:correct|valid|secure)|weak|strong|short|long|unknown|mandatory|hidden|written|given|done|fine"
    rb"|1password|bitwarden|keychain|vault|different|random|private|important|present|absent|broken|gone|here"
    rb"|forgotten|chosen|stolen|shown|taken|known|reset|post|patch|manager|policy",
    re.IGNORECASE,
)


def find(content: bytes) -> list[Secret]:
    """Each secret once, at its first place."""
    found: list[Secret] = []
    end, line, counted, seen = 0, 1, 0, set()
    for start, stop, kind in sorted(_spans(content), key=lambda span: span[0]):
        if start >= end and (value := content[start:stop]) not in seen:
            line, counted = line + content.count(b"\n", counted, start), start
            found.append(Secret(kind, value, line))
            seen.add(value)
        end = max(end, stop)
    return found


def _spans(content: bytes) -> Iterator[tuple[int, int, str]]:
    for kind, pattern in _TOKEN_PATTERNS.items():
        for match in pattern.finditer(content):
            before = content[max(match.start() - 2, 0) : match.start()]
            starts_word = not before[-1:].isalnum() or before == b"\\n"
            if starts_word and not re.search(rb"(?i)x{12}|your[_-]", match[0]):
                yield *match.span(), kind
    for match in _PRIVATE_KEY.finditer(content):
        yield *match.span(), "a private key"
    for match in _URL_PASSWORD.finditer(content):
        if match[2] != match[1] and not _PLACEHOLDER.search(match[2]):
            yield *match.span(2), "a password in a URL"
    lower = content.lower()
    yield from sentences.spans(content, lower)
    for patterns, fits, kind in (
        (_PASSWORDS, _is_password, "a password"),
        ((*_NAMED_KEYS, _BEARER), _is_key, "a key or token"),
    ):
        for match in (match for pattern in patterns for match in pattern.finditer(lower)):
            start, end = match.span("quoted" if match["quote"] else "value")
            value = content[start:end] if match["quote"] else content[start:end].rstrip(b".,;:)*|\"'`")
            if (
                len(value) >= 4
                and not _PLACEHOLDER.search(value.replace(b"EXAMPLEKEY", b""))
                and fits(value, match)
            ):
                yield start, start + len(value), kind


def _is_password(value: bytes, match: re.Match[bytes]) -> bool:
    if _ABOUT_A_PASSWORD.fullmatch(value):
        return False
    if match["bare"] is not None and not (match["quote"] and re.fullmatch(rb"[a-z]{12,}", value)):
        # With nothing to say that a value follows, only what cannot be a word or a number counts.
        return len(value) >= 7 and bool(re.search(rb"\d", value) and re.search(rb"[A-Za-z]{2}", value))
    if not re.fullmatch(rb"[A-Za-z][a-z]*(?:-[a-z]+)?", value):
        return True
    ends_clause = (
        len(value) < len(match["value"] or b"") or match.string[match.end() : match.end() + 1] in b"\r\n\\"
    )
    return len(value) >= 6 and (bool(match["quote"]) or ends_clause)


def _is_key(value: bytes, match: re.Match[bytes]) -> bool:
    longest = max(re.split(rb"[^A-Za-z0-9+/]", value), key=len)
    mixed = re.search(rb"\d", longest) and re.search(rb"[A-Za-z]", longest) and len(set(longest)) > 7
    is_path_or_chord = re.search(rb"[a-z]{4}/[a-z]{3}|(?i:ctrl|shift|cmd)\+", longest)
    announced = match["bare"] is None or match.re is _BEARER
    if sentences.NOT_SECRET.search(
        match.string[max(0, match.start() - 16) : match.start() + 10].decode("latin-1")
    ):
        return False
    return announced and len(value) >= 16 and len(longest) >= 12 and bool(mixed) and not is_path_or_chord
