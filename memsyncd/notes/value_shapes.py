"""How far a value is from being a word, a name or a number."""

import re
from enum import Enum, auto
from itertools import pairwise

_TECHNICAL = re.compile(
    r"(?i:sha-?\d+|md5|argon2(?:id|i|d)?|pbkdf2|base-?(?:32|58|64)|utf-?\d+|oauth-?2?|auth0|[12]fa|1password"
    r"|(?:ed|x|curve)25519|x\.?509|[ks]8?[38]s?\b|ec2|e2e|i18n|(?:win|x|amd|arm)(?:32|64|86)"
    r"|(?:aes|rsa|\b[ehrp]s|\bp|pkcs|fips|rfc|iso|tls|wpa|fido|ipv|gpt|\bu?int)-?#?\d+o?\b)"
    r"|(?<![A-Z])[Vv]\d+(?![a-z\d])"
)
_OTHER_THING = re.compile(
    # A variable or an option, a path, an address, a package, and a file or a host.
    r"^[$%@~./-]\w*[A-Za-z_/]{2}\w*$|^[A-Z\d]+(?:_[A-Z\d]+)+$|^[~.]*/|^[\w.~-]+(?:/[a-z_.][\w.-]*)+/?$"
    r"|[\w.+-]@[\w-]+\.[a-z]{2}|@\d+\.\d|\.[a-z]{2,8}(?::\d+)?$"
    # A version, a date, a time, a format, a ticket, an amount, a colour, a chord and a placeholder.
    r"|\d\.\d+(?:\.\d|$)|\d{4}-\d\d-\d\d|\d:\d\d|%[A-Za-z]\W%[A-Za-z]|^&\w+=|^0x|^[A-Z]{2,}[-_#]?\d+$"
    r"|^[a-z\d./_-]+#\d+$|^#?\d+[-.]?[A-Za-z-]+$|^#[\dA-Fa-f]{6}$"
    r"|(?i:^(?:ctrl|alt|cmd|shift)\+|xxx|your|example|placeholder|dummy|\*\*|\.\.)"
)
_DIGITS = re.compile(r"[#*]?(?:\d{4,10}|\d\d(?:-\d\d){2,3}|\d{3,4}(?: \d{3,4}){1,3})[#*]?")
_GROUPS = re.compile(r"[A-Za-z\d]{4,12}(?:-[A-Za-z\d]{4,12}){2,}")
_SHORT_CODE = re.compile(r"[A-Z]?\d+[A-Z]\d*[A-Z]?|[A-Z]\d{4,}|(?:[a-zA-Z]*\d[a-zA-Z\d]{2,5}(?:-|$)){2,}")
_SYMBOL = re.compile(r"[!@#$%^&*~]")


class Shape(Enum):
    DIGITS = auto()
    CODE = auto()
    """A few digits and letters, as a keypad or a sheet of recovery codes has them."""
    NAME = auto()
    """Letters and digits, as a password has them, and so may an account or a host."""
    PASSWORD = auto()
    """Two of mixed case, digits and symbols."""
    RANDOM = auto()


def shape_of(value: str) -> Shape | None:
    if _DIGITS.fullmatch(value):
        return Shape.DIGITS
    if len(value) < 5 or _OTHER_THING.search(value):
        return None
    if _is_random(value):
        return Shape.RANDOM
    if len(value) < 40 and _SHORT_CODE.fullmatch(value):
        return Shape.CODE
    rest = _TECHNICAL.sub("", value)
    if len(value) < 7 or not re.search(r"[^\W\d_]{2}", rest) or re.fullmatch(r"[\da-f]+", value):
        return None
    has_digit, has_cases = any(map(str.isdigit, rest)), rest not in (rest.lower(), rest.upper())
    if has_digit + has_cases + bool(_SYMBOL.search(rest)) >= 2 and (has_digit or not value.endswith("!")):
        return Shape.PASSWORD
    return Shape.NAME if has_digit else None


def has_symbol(value: str) -> bool:
    return bool(_SYMBOL.search(value))


def _is_random(value: str) -> bool:
    """Names and words change between letters and digits once or twice, and random text all the time."""
    groups = value.split("-") if _GROUPS.fullmatch(value) else []
    if groups and all(any(map(str.isdigit, each)) or each.isupper() for each in groups):
        return True
    changes = sum(a != b for a, b in pairwise(each.isdigit() for each in value if each.isalnum()))
    longest = max(map(len, re.split(r"[^A-Za-z\d]", value)))
    return len(value) >= 16 and changes >= 4 and (longest >= 12 or changes >= len(value) / 4)
