"""Prints the tables of docs/performance.md. Run from tests/: python -m benchmark [PART...]"""

import sys
import tempfile
from pathlib import Path

from helpers.machine import Machine

from benchmark import commands, finding, footprint, growth, secret_rates, serving, syncing

PARTS = {
    "small": lambda machine: commands.measure(machine, files=20, changes=200),
    "large": lambda machine: commands.measure(machine, files=5000, changes=100_000),
    "daemon": footprint.daemon,
    "first-scan": footprint.first_scan,
    "growth": growth.measure,
    "agents": serving.measure,
    "recall": finding.measure,
    "secrets": secret_rates.measure,
    "sync": syncing.live,
    "sync-cost": syncing.cost,
    "encryption": syncing.encryption,
}

for part in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(Path(root).resolve() / "laptop").set_up()
        try:
            PARTS[part](machine)
        finally:
            machine.stop_daemon()
