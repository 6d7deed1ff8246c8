"""The formats, by the names that the agents' table uses."""

from memsyncd.notes.browso import Browso
from memsyncd.notes.format import Format
from memsyncd.notes.hermes import Hermes
from memsyncd.notes.markdown_format import Markdown

FORMATS: dict[str, Format] = {
    "markdown": Markdown(),
    "aiclaw": Markdown(dated=True),
    "hermes": Hermes(),
    "browso-memory": Browso(takes_notes=True),
    "browso-records": Browso(takes_notes=False),
}
