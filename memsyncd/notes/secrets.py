"""Finds what looks like a credential. A value must look real, because docs are full of fakes."""

import re
from collections.abc import Iterator
from typing import NamedTuple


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
_PRIVATE_KEY = re.compile(
    rb"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rb"(?:[^-]{1,200}-(?=\w)){0,6}[^-]{16,16000}+(?:-----END [A-Z0-9 ]{0,40}-----)?"
)
_URL_PASSWORD = re.compile(rb"://[^\s:/@\"'`]{0,100}:([^\s/\"'`]{3,200})@[\w\[]")
_QUOTES = rb"[\\\"'`*]"
_ASSIGNED = (
    rb"(?P<link>%s{0,3}[ \t]{0,3}(?:[:=]>?|\xef\xbc\x9a)|(?: (?:for|of|to|on|in)(?: [^\s,;]{1,40}){1,4}?)?"
    rb" (?:is|was|(?:changed|set|reset) to)(?: now| still| set to)?:?(?= ))"
    rb"[* \t]{0,8}(?P<quote>%s{0,3})(?P<value>[^\s\"'`\\]{4,200})" % (_QUOTES, _QUOTES)
)
_PASSWORD = re.compile(rb"p(?:ass(?:word|wd|phrase|code)|wd)" + _ASSIGNED)
_NAMED_KEYS = [re.compile(name + _ASSIGNED) for name in (rb"key", rb"token", rb"secret")]
_BEARER = re.compile(rb"bearer (?P<value>[\w.~+/=-]{20,})")
_PLACEHOLDER = re.compile(
    rb"^[$<\[{(%~/.]|x{4}|\*{3}|\.\.\.|\xe2\x80\xa6|your|example|placeholder|redacted|change.?me|dummy"
    rb"|^(?:my|the|db)?[_-]?(?:pass(?:word|wd)?|secret|token|pwd|key)$|\w[(\[]|://|^(?:os|process|env|self)\.",
    re.IGNORECASE,
)
_VARIABLE = re.compile(rb"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_ABOUT_A_PASSWORD = re.compile(
    rb"[a-z-]*(?:ed|ing|ly|able|ive|less)|none|null|true|false|empty|blank|unset|optional|string|text|wrong"
    rb"|kept|sent|read|held|lost|never|always|only|also|still|same|that|this|what|with|from|under|inside|there"
    rb"|(?:in)?(?:correct|valid|secure)|weak|strong|short|long|unknown|mandatory|hidden|written|given|done|fine"
    rb"|1password|bitwarden|keychain|vault|different|random|private|important|present|absent|broken|gone|here",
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
        if re.search(rb"[A-Za-z0-9+/]{16}", match[0]):
            yield *match.span(), "a private key"
    for match in _URL_PASSWORD.finditer(content):
        if not _PLACEHOLDER.search(match[1]) and not _VARIABLE.fullmatch(match[1]):
            yield *match.span(1), "a password in a URL"
    lower = content.lower()
    for match in _PASSWORD.finditer(lower):
        start, value = match.start("value"), _value(content, match)
        ends_clause = (
            len(value) < len(match["value"]) or lower[match.end() : match.end() + 1] in b"\r\n\"'`\\"
        )
        if _is_password(value, ends_clause):
            yield start, start + len(value), "a password"
    for pattern in (*_NAMED_KEYS, _BEARER):
        for match in pattern.finditer(lower):
            if _is_random(value := _value(content, match)):
                yield match.start("value"), match.start("value") + len(value), "a key or token"


def _value(content: bytes, match: re.Match[bytes]) -> bytes:
    return content[match.start("value") : match.end("value")].rstrip(b".,;:)*|")


def _is_password(value: bytes, ends_clause: bool) -> bool:
    if len(value) < 4 or _PLACEHOLDER.search(value) or _VARIABLE.fullmatch(value):
        return False
    if _ABOUT_A_PASSWORD.fullmatch(value):
        return False
    plain_word = bool(re.fullmatch(rb"[A-Za-z][a-z]*(?:-[a-z]+)?", value))
    return not plain_word or (ends_clause and len(value) >= 6)


def _is_random(value: bytes) -> bool:
    if _PLACEHOLDER.search(value.replace(b"EXAMPLEKEY", b"")) or _VARIABLE.fullmatch(value):
        return False
    longest = max(re.split(rb"[^A-Za-z0-9+/]", value), key=len)
    mixed = re.search(rb"\d", longest) and re.search(rb"[A-Za-z]", longest) and len(set(longest)) > 7
    return (
        len(value) >= 16
        and len(longest) >= 12
        and bool(mixed)
        and not re.search(rb"[a-z]{4}/[a-z]{3}", longest)
    )
