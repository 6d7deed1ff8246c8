"""The key of an encrypted remote: an age identity, whose public half never leaves this machine either."""

import os
import re

from pyrage import IdentityError
from pyrage.x25519 import Identity

from memsyncd.errors import Refused
from memsyncd.store.setup import KEY_VARIABLE

WHERE = "memsync sync --show-key prints it on a machine that syncs there"


class NeedsKey(Refused):
    def __init__(self, message: str) -> None:
        super().__init__(
            message, f"put the key in {KEY_VARIABLE}, and run memsync sync --remote URL; {WHERE}"
        )


def generate() -> str:
    return str(Identity.generate())


def parse(text: str) -> str:
    """Also out of a file that age-keygen wrote. The error never repeats the text."""
    found = re.search(r"AGE-SECRET-KEY-1\w+", text.upper())
    try:
        return str(Identity.from_str(found[0] if found else ""))
    except IdentityError:
        hint = f"give all of it, from AGE-SECRET-KEY-1 on; {WHERE}"
        raise Refused("that is not a key, or it is mistyped. Nothing was changed.", hint) from None


def given() -> str:
    return parse(text) if (text := os.environ.get(KEY_VARIABLE)) else ""
