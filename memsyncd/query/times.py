"""Reads the TIME and CHANGE arguments."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

from memsyncd.errors import BadRequest
from memsyncd.index import history
from memsyncd.index.connection import Index
from memsyncd.index.history import Point

_FORMS = 'use a form such as 2027-01-05, 2027-01-05T18:00, "yesterday 18:00" or "2 days ago"'
_NEAR_DAYS = {"today": 0, "yesterday": 1}


def parse_time(text: str, now: datetime, *, end_of_day: bool) -> datetime:
    """A day without a time of day stands for its start or its end."""
    text, edge = text.strip(), time.max.replace(microsecond=0) if end_of_day else time.min
    if text.lower() in _NEAR_DAYS:
        return datetime.combine(now.date() - timedelta(_NEAR_DAYS[text.lower()]), edge).astimezone()
    with suppress(ValueError, OverflowError):
        return datetime.combine(date.fromisoformat(text), edge).astimezone()
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).astimezone()
    numeric = re.match(r"(\d\d?)[/.](\d\d?)\b", text)
    if numeric and max(int(numeric[1]), int(numeric[2])) <= 12 and int(numeric[1]) != int(numeric[2]):
        raise BadRequest(f"in {text}, either number could be the month", _FORMS)

    import dateparser

    settings: Any = {"PREFER_DATES_FROM": "past", "RELATIVE_BASE": now.replace(tzinfo=None)}
    with suppress(ValueError, OverflowError):
        if not re.match(r"\d{4}-|\d+$", text) and (
            found := dateparser.parse(text, languages=["en"], settings=settings)
        ):
            whole_day = found.time() == time.min and not re.search(r":|midnight|am\b", text, re.IGNORECASE)
            return (datetime.combine(found, edge) if whole_day else found).astimezone()
    raise BadRequest(f'"{text}" is not a time that memsync understands', _FORMS)


def point(index: Index, text: str, now: datetime) -> Point:
    """CHANGE|TIME. A mistyped id is never read as a date."""
    if history.looks_like_id(text):
        return Point(history.find(index, text).seq)
    return history.point_at(index, parse_time(text, now, end_of_day=True))
