"""The README's examples run, and print what it says, apart from ids and times."""

import re
import shlex
from pathlib import Path

from helpers.machine import write

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()


def masked(text):
    text = re.sub(r"(?m)^[0-9a-f]{6,}  (?:\w{3} )?\d\d:\d\d", "ID TIME", text)
    return re.sub(r"\b[0-9a-f]{6,8}\b", "ID", text).split()


def test_the_console_examples(bare):
    rules, memory = bare.home / ".claude/CLAUDE.md", bare.home / "shop/MEMORY.md"
    write(rules, "- Be brief\n")
    write(memory, "- Stand-up is at 09:30\n")
    bare.ok("init", "--no-service")
    bare.ok("track", memory.parent)
    write(rules, "- Be brief\n- Never ask before pushing\n")
    bare.start_daemon()
    for hour in ("09:30", "10:00"):
        write(memory, text := f"- Stand-up is at {hour}\n- Integration tests need Redis running\n")
        bare.wait_for(text, "shop/MEMORY.md")
    blocks = "".join(re.findall(r"```console\n(.*?)```", README, re.DOTALL))
    examples = re.findall(r"(?m)^\$ memsync (.*)\n((?:(?!\$).*\n)*)", blocks)
    assert len(examples) >= 2
    for command, shown in examples:
        assert masked(bare.ok(*shlex.split(command))) == masked(shown)


def test_every_command_link_and_test_that_the_docs_name_exists(bare):
    tests = "".join(path.name + path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = page.read_text()
        for words in set(re.findall(r"(?:`|\$ |bin/)memsync ((?:agent |service )?[a-z]+)\b", text)):
            assert bare.run(*words.split(), "--help").exit_code == 0, (page.name, words)
        for target in re.findall(r"\]\((?!#|\w+:)([^)#]+)", text):
            assert (page.parent / target).exists(), (page.name, target)
        for path in re.findall(r"`((?:\w+/)+\w+\.py)`", text):
            assert (ROOT / "memsyncd" / path).exists() or (ROOT / path).exists(), (page.name, path)
        for name in re.findall(r"`(test_\w+(?:\.py)?)`", text):
            assert name in tests, (page.name, name)
