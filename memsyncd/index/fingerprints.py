"""The numbers by which the index knows that two notes say the same."""

from hashlib import blake2b

from memsyncd.notes.words import bare_essence, theme


def fingerprint_of(said: str) -> int:
    return number_for(bare_essence(said))


def theme_number(text: str) -> int:
    return number_for(theme(text))


def number_for(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())
