"""The memory page, in a real Chromium."""

import shutil

import pytest
from helpers.machine import sync, wait_until, write
from helpers.page_server import served
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the page's tests need chromium on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        home = {"HOME": str(tmp_path_factory.mktemp("browser"))}
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet, env=home)


@pytest.fixture
def page(browser, watched):
    """At the workspace's MEMORY.md, which holds the note a."""
    errors, context = [], browser.new_context()
    with served(watched) as server:
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("request", lambda sent: sent.url.startswith(server.address) or errors.append(sent.url))
        page.on("console", lambda said: "Content Security" in said.text and errors.append(said.text))
        page.goto(server.address)
        click(page, "work")
        click(page, "MEMORY.md")
        yield page
        context.close()
    assert errors == []


def click(within, name):
    within.locator("a, button").get_by_text(name, exact=True).first.click()


def note(page, text):
    found = page.locator(".note", has=page.get_by_text(text, exact=True))
    found.hover()
    return found


def written(machine, page, text, last):
    """As an agent would. Returns once the page shows the note `last`, with no reload."""
    write(machine.memory, text)
    expect(page.locator(".note .text").last).to_have_text(last)


def test_the_picker_lists_each_scope_once_and_tells_the_states_apart(page, watched):
    write(
        watched.home / ".claude.json", f'{{"projects": {{"{watched.work}": {{}}, "{watched.work}/": {{}}}}}}'
    )
    write(watched.home / ".codeium/windsurf/memories/global_rules.md", f"- {'x' * 5990}\n- too late\n")
    write(watched.work / "CLAUDE.md", "")
    (watched.work / "AGENTS.md").mkdir()
    watched.ok("agent", "contexts", "add", "Work / Team")
    names = ["Global memory", "work", "Personal / General active", "Work / Team"]
    expect(page.locator("#scopes a")).to_have_text(names)
    click(page, "work")
    for name, state in (("CLAUDE.md", "empty"), ("AGENTS.md", "unreadable"), ("GEMINI.md", "missing")):
        expect(page.locator(".files li", has_text=name).locator(".tag")).to_have_text(state)
    click(page, "Global memory")
    expect(page.locator(".files")).to_contain_text("6,004 of Windsurf's 6,000 characters")
    click(page, "windsurf / global_rules.md")
    expect(page.locator(".unloaded .text")).to_have_text(["too late"])


def test_editing_merges_keeps_line_endings_and_can_be_undone(page, watched):
    written(watched, page, "\ufeff- a\r\n- b\r\n", "b")
    click(page, "Edit the file")
    page.fill("textarea", "- a, edited\n- b\n")
    write(watched.memory, "\ufeff- a\r\n- b\r\n- meanwhile\r\n")
    expect(page.locator(".meanwhile")).to_be_visible()
    expect(page.locator("textarea")).to_have_value("- a, edited\n- b\n")
    click(page, "Save")
    expect(page.locator(".notice")).to_contain_text("Open conversations keep the old text")
    assert watched.read() == "\ufeff- a, edited\r\n- b\r\n- meanwhile\r\n"
    click(page, "Undo")
    expect(page.locator(".note .text")).to_have_text(["a", "b", "meanwhile"])


def test_a_draft_that_comes_back_with_the_back_button_is_merged_too(page, watched):
    click(page, "Edit the file")
    page.fill("textarea", "- a\n- mine\n")
    click(page, "Save")
    expect(page.locator(".note .text")).to_have_text(["a", "mine"])
    written(watched, page, "- from an agent\n- a\n- mine\n- last\n", "last")
    page.go_back()
    page.fill("textarea", "- a, edited\n- mine\n")
    click(page, "Save")
    expect(page.locator(".note .text")).to_have_text(["from an agent", "a, edited", "mine", "last"])


def test_a_note_is_edited_and_added_by_keyboard_alone(page, watched):
    page.wait_for_load_state()
    page.keyboard.type("je")
    expect(page.locator("textarea")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type(" and more")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".note .text")).to_have_text(["a and more"])
    page.get_by_label("A new note").focus()
    page.keyboard.type("just typed")
    written(watched, page, "- a and more\n- from an agent\n", "from an agent")
    page.keyboard.press("Control+Enter")
    wait_until(lambda: page.wait_for_timeout(5) or watched.read().endswith("agent\n- just typed\n"))


def test_a_cancelled_deletion_deletes_nothing(page, watched):
    written(watched, page, "- a\n- b\n", "b")
    click(note(page, "b"), "Delete")
    click(page, "Cancel")
    expect(page.locator(".confirm")).to_have_count(0)
    assert watched.read() == "- a\n- b\n"
    click(note(page, "b"), "Delete")
    click(page.locator(".confirm"), "Delete")
    expect(page.locator(".note .text")).to_have_text(["a"])
    assert watched.read() == "- a\n"


def test_a_missing_file_is_created_but_not_past_a_hard_limit(page, watched):
    click(page, "work")
    click(page.locator(".files li", has_text=".aiclaw/memory.md"), "Create")
    page.fill("textarea", "é" * 16_385)
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    expect(page.locator(".check")).to_contain_text("32,770 of AIClaw's 32,768 bytes")
    page.fill("textarea", "- short\n")
    click(page, "Save")
    expect(page.locator(".note .text")).to_have_text(["short"])
    assert watched.read(watched.work / ".aiclaw/memory.md") == "- short\n"


def test_after_a_conflict_the_draft_stays_beside_the_new_text(page, watched):
    written(watched, page, "- Stand-up is at 09:30\n", "Stand-up is at 09:30")
    click(note(page, "Stand-up is at 09:30"), "Edit")
    page.fill("textarea", "- Stand-up is at 11:00")
    write(watched.memory, theirs := "- Stand-up is at 10:00\n- Lunch is free\n")
    watched.wait_for(theirs)
    click(page, "Save")
    expect(page.locator(".now")).to_have_text(theirs)
    expect(page.locator("textarea")).to_have_value("- Stand-up is at 11:00")
    assert watched.read() == theirs
    click(page, "Save, and let mine win")
    expect(page.locator(".note .text")).to_have_text(["Stand-up is at 11:00", "Lunch is free"])


def test_history_marks_words_and_reverts_and_restores_after_a_preview(page, watched):
    written(watched, page, "- a\n- Stand-up is at 09:30\n", "Stand-up is at 09:30")
    written(watched, page, "- a\n- Stand-up is at 10:00\n", "Stand-up is at 10:00")
    written(watched, page, "- a\n- Stand-up is at 10:00\n- later\n", "later")
    click(page, "Stand-up is at 10:00")
    expect(page.locator(".change")).to_contain_text(["Reworded", "Added"])
    page.click("#to-history")
    expect(page.locator("del, ins")).to_have_text(["09:30", "10:00"])
    click(page.locator(".change", has=page.locator("ins")), "Revert…")
    expect(page.locator("del, ins")).to_have_text(["10:00", "09:30"])
    assert "10:00" in watched.read()
    page.get_by_role("button", name="Revert").click()
    expect(page.locator(".note .text")).to_have_text(["a", "Stand-up is at 09:30", "later"])
    page.click("#tab-history")
    page.locator("#chart a").first.click()
    click(page, "Restore…")
    page.get_by_role("button", name="Restore").click()
    expect(page.locator(".notice")).to_contain_text("Restored")
    assert watched.read() == "- a\n"
    page.fill("#search", "later")
    page.keyboard.press("Enter")
    expect(page.locator(".hit .tag")).to_have_text(["removed"])


def test_a_wipe_shows_in_the_chart_and_its_alert_has_a_button(page, watched):
    written(watched, page, "- a\n- second note\n- third note\n", "third note")
    written(watched, page, "- z\n", "z")
    page.click("#tab-history")
    expect(page.locator("#chart .fell")).to_have_count(1)
    page.click("#to-alerts")
    click(page, "It is as intended")
    click(page, "Undo")
    click(page, "Bring them back…")
    page.get_by_role("button", name="Bring them back").click()
    expect(page.locator(".note .text")).to_have_count(4)
    assert watched.alerts() == []


def test_a_note_full_of_html_is_only_text(page, watched):
    text = '</textarea><script>throw 1</script><img src=//x onerror="throw 2"> {{ 7*7 }} &amp; <b>kiwi</b>'
    watched.ok("agent", "save", "javascript:throw(3)", "--title", text, "--in", "work", input=text)
    written(watched, page, f"- a\n- {text}\n", text)
    for link in ("#tab-edit", "#tab-history", "main .edits a", "#scopes a >> nth=1", "text=1 saved page"):
        page.click(link)
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("main :is(script, img, b), a[href^=javascript]")).to_have_count(0)
    click(page, "Delete…")
    click(page, "Delete")
    expect(page.locator(".blank")).to_have_text("No page is saved here.")


def test_a_conflict_between_machines_stands_side_by_side(browser, pair):
    laptop, desktop = pair
    laptop.record("- a\n- Stand-up is at 09:30\n")
    sync(laptop, desktop)
    laptop.record("- a\n- Stand-up is at 10:00\n")
    desktop.record("- a\n- Stand-up is at 11:00\n")
    sync(laptop, desktop)
    with served(desktop) as server, browser.new_page() as page:
        page.goto(f"{server.address}alerts")
        expect(page.locator(".sides p")).to_have_text(["Stand-up is at 11:00", "Stand-up is at 10:00"])
        click(page, "Take the other…")
        page.get_by_role("button", name="Take the other").click()
        page.click("#to-alerts")
        click(page, "Sync now")
        expect(page.locator(".notice")).to_contain_text("Sent: 1")
    assert desktop.read() == "- a\n- Stand-up is at 10:00\n"
