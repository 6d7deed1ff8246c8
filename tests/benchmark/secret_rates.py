"""How many secrets are caught, on made-up, model-labelled notes. The rules were tuned on tuning.tsv alone."""

from pathlib import Path

from memsyncd.notes import secrets


def notes_of(name):
    """Each note's secret, which is empty for an innocent one, and its text."""
    lines = (Path(__file__).parent / f"secrets/{name}.tsv").read_text().splitlines()
    return [line.split("\t")[1:] for line in lines]


def rates(name):
    """How many were caught, were found to the letter, and were flagged though innocent."""
    found = [
        (value, [each.value.decode() for each in secrets.find(f"{note}\n".encode())])
        for value, note in notes_of(name)
    ]
    return (
        sum(bool(value and values) for value, values in found),
        sum(values == [value] for value, values in found),
        sum(bool(values and not value) for value, values in found),
    )


def measure(_):
    print("\n### Secrets in sentences\n\n| Set | Secrets | Caught | To the letter | Innocent | Flagged |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in ("tuning", "held-out"):
        values, (caught, exact, flagged) = [value for value, _ in notes_of(name)], rates(name)
        innocent = values.count("")
        print(f"| {name} | {len(values) - innocent} | {caught} | {exact} | {innocent} | {flagged} |")
