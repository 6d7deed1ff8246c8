import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import memsyncd
from memsyncd.session import Session


def test_a_mistake_in_our_sql_is_an_error_and_rebuilds_nothing(machine):
    machine.record("- a\n")
    steps = []
    index = Session(machine.places, lambda work, *_: steps.append(work)).index
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        index.rows("SELECT colour FROM files")
    assert steps == []


@pytest.mark.parametrize(
    "damage", ["DROP TABLE wordings", "ALTER TABLE changes RENAME zone TO zine", "DELETE FROM words_config"]
)
def test_an_index_whose_tables_are_not_ours_is_built_again(machine, damage):
    machine.record("- Tests need Redis\n")
    with closing(sqlite3.connect(machine.places.file("index.db"), isolation_level=None)) as index:
        index.execute(damage)
    machine.record("- Tests need Redis\n- Deploys need a tag\n")
    assert [hit["text"] for hit in machine.json("search", "redis")] == ["- Tests need Redis"]


def test_all_sql_is_in_the_index():
    source = Path(memsyncd.__file__).parent
    asks = re.compile(r"index\.(rows|value)\(|\.sql\(|SELECT ")
    having = {path.relative_to(source) for path in source.rglob("*.py") if asks.search(path.read_text())}
    # The table names the queries for agents' own databases.
    assert {path.as_posix() for path in having if path.parts[0] != "index"} == {"agents/table.py"}
