"""Typed records to and from JSON values, by their annotations.

Loading a library for this would slow every command: msgspec, the fastest, adds 6 ms to a `log` of 40 ms.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin


def encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if fields := getattr(type(value), "__annotations__", None):
        return {name: encode(getattr(value, name)) for name in fields}
    if isinstance(value, Mapping):
        return {name: encode(item) for name, item in value.items()}
    if isinstance(value, bytes | datetime):
        return value.decode("latin-1") if isinstance(value, bytes) else value.isoformat()
    return [encode(item) for item in (sorted(value) if isinstance(value, frozenset) else value)]


@cache
def decoder(kind: Any) -> Callable[[Any], Any]:
    """The decoder raises TypeError or ValueError for a value of another shape."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return lambda data: None if data is None else decoder(arguments[0])(data)
    if origin in (dict, Mapping):
        key, item = map(decoder, arguments)
        return lambda data: {key(name): item(each) for name, each in _expect(data, dict).items()}
    if origin:
        return lambda data: origin(map(decoder(arguments[0]), _expect(data, list)))
    if kind in (Any, bool, int, float):
        return lambda data: data if kind is Any else _expect(data, int, float)
    if issubclass(kind, str | bytes | datetime):
        parse = {bytes: lambda text: text.encode("latin-1"), datetime: datetime.fromisoformat}.get(kind, kind)
        return lambda data: parse(_expect(data, str))
    fields = {name: decoder(each) for name, each in kind.__annotations__.items()}

    def record(data: Any) -> Any:
        # Format 1 wrote records as lists. A field that a later release has added is passed over.
        pairs = zip(fields, data, strict=False) if isinstance(data, list) else _expect(data, dict).items()
        return kind(**{name: fields[name](each) for name, each in pairs if name in fields})

    return record


def _expect(data: Any, *kinds: type) -> Any:
    if not isinstance(data, kinds):
        raise TypeError(f"expected {kinds[0].__name__}")
    return data
