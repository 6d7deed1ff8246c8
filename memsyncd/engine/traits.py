"""What the agents' table says of one file."""

from collections.abc import Mapping

from memsyncd.model import Scope
from memsyncd.notes.formats import FORMATS, Format


def format_of(scopes: Mapping[str, Scope], key: str) -> Format:
    return FORMATS["markdown"]
