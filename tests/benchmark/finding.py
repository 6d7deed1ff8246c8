"""Recall at five, by words and blended with meaning, on made-up notes with model-labelled queries.

The ranking was tuned on tuning.tsv alone. Needs the `meaning` extra, and downloads the default model unless
MEMSYNC_TEST_MODEL names a folder.
"""

import os
import statistics
import time
from pathlib import Path

from helpers.agent_client import connected

from memsyncd.index import embedding


def measure(machine, names=("tuning", "held-out")):
    print("\n### Recall at five\n\n| Set | Queries | Words | Blend | A blended search |")
    print("|---|--:|--:|--:|--:|")
    for name in names:
        lines = Path(__file__).with_name("recall").joinpath(f"{name}.tsv").read_text().splitlines()
        labelled = [line.split("\t") for line in lines if "\t" in line]
        machine.record("".join(f"- {line.split(chr(9))[0]}\n" for line in lines))
        machine.start_daemon()
        by_words, _ = _recall(machine, labelled)
        embedding.install(machine.places, os.environ.get("MEMSYNC_TEST_MODEL", embedding.DEFAULT))
        blended, milliseconds = _recall(machine, labelled)
        embedding.remove(machine.places)
        machine.stop_daemon()
        print(
            f"| {name} | {len(labelled)} | {by_words:.2f} | {blended:.2f} | {milliseconds:.1f} ms |",
            flush=True,
        )


def _recall(machine, labelled):
    found, times = 0, []
    with connected(machine, "private") as agent:
        for note, query in labelled:
            start = time.perf_counter()
            results = agent.ok("search", query=query, maxResults=5)["results"]
            times.append((time.perf_counter() - start) * 1000)
            found += any(result["snippet"] == f"- {note}" for result in results)
    return found / len(labelled), statistics.median(times)
