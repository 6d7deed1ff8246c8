"""Each view of the memory page, from the request to the last byte of its answer."""

import html
import re
import statistics
import time

from helpers.machine import wait_until, write
from helpers.page_server import served

from benchmark.timing import row


def measure(machine, notes):
    big = write(machine.work / "AGENTS.md", "".join(notes.new() for _ in range(5000)))
    wait_until(lambda: machine.run("show", big).exit_code == 0 and "5,000 notes" in machine.ok("show", big))
    with served(machine) as page:

        def link(address, pattern):
            return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{pattern}', page.request(address).text)[1])

        def timed(name, address, form=None, before=lambda: None):
            times = []
            for _ in range(7):
                before()
                start = time.perf_counter()
                assert page.request(address, form).status == 200
                times.append((time.perf_counter() - start) * 1000)
            row(f"page: {name}", statistics.median(times))

        def change(path):
            """So that nothing about the file is cached."""
            with path.open("a") as file:
                file.write(notes.new())
            time.sleep(0.6)

        scope = link(page.root, "work<")
        file, large = link(scope, "MEMORY.md"), link(scope, "AGENTS.md")
        history = link(file, "History</a>\n  </nav>")
        views = {
            "global memory": page.root,
            "a workspace": scope,
            "a file": file,
            "its editor": page.request(f"{file}/edit").headers["Location"],
            "its history and chart": history,
            "it as it was": f"{file}?at=150",
            "a note's story": re.search(r'href="([^"]*/story/\d+)', page.request(file).text)[1],
            "the timeline": f"{page.root}history",
            "a revert's preview": link(history, "Revert…"),
            "search, the commonest word": f"{page.root}search?q={notes.words[0]}",
            "search, no match": f"{page.root}search?q=qqqq",
            "alerts": f"{page.root}alerts",
        }
        for name, address in views.items():
            timed(name, address, before=lambda: change(machine.memory))
        timed("a file of 5,000 notes, just changed", large, before=lambda: change(big))
        timed("its next page", f"{large}?page=2")
        timed("the check of a draft for it", f"{large}/check", {"mode": "add", "text": "new"})
