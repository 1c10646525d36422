"""What the manual points to is there: files, headings, scripts, commands and flags."""

import re
from contextlib import redirect_stdout, suppress
from functools import cache
from io import StringIO

import pytest

from fctui.cli import main
from fctui.cli.commands import COMMANDS
from scripts.settings_pages import pages
from tests.docs.manual import PAGES, ROOT, prose_of, todays_manual_only


@cache
def help_of(*words):
    """Empty if there is no such command."""
    with redirect_stdout(StringIO()) as out, suppress(SystemExit):
        main([*words, "--help"])
    return out.getvalue()


def verbs_of(command):
    return re.findall(r"^    (\w+) ", help_of(command).partition("\n  VERB\n")[2], re.MULTILINE)


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def mistakes_in(mention):
    """In a command that the prose names, which may have placeholders and choices for its values."""
    words = mention.split()[1:]
    path = words[:1] if words and re.fullmatch(r"[a-z_-]+", words[0]) and words[0][0] != "-" else []
    if path and "VERB" in help_of(*path) and len(words) > 1 and words[1].isalpha() and words[1].islower():
        path = words[:2]
    text = help_of(*path)
    if not text or (path[1:] and path[1] not in text):
        return path
    flags = re.findall(r"(?<![\w-])--[\w-]+", mention.partition("--trainer")[0])
    return [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", text)]


@todays_manual_only
def test_the_settings_pages_are_up_to_date():
    for path, text in pages().items():
        assert path.read_text() == text, "run: python -m scripts.settings_pages"


@todays_manual_only
def test_every_link_leads_to_a_file_and_a_heading():
    links = [
        (page, target, anchor)
        for page in PAGES.values()
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page.read_text()))
    ]
    assert len(links) > 100

    def leads_somewhere(page, target, anchor):
        path = page.parent / (target or page.name)
        return path.exists() and (not anchor or anchor in anchors_of(path))

    assert [(str(page), *rest) for page, *rest in links if not leads_somewhere(page, *rest)] == []


@todays_manual_only
def test_every_page_is_linked_from_the_index():
    index = PAGES["docs/README.md"].read_text()
    others = [name.removeprefix("docs/") for name in PAGES if not name.endswith("README.md")]
    assert [name for name in others if f"({name})" not in index] == []


@todays_manual_only
def test_every_script_that_is_named_exists():
    text = "".join(page.read_text() for page in PAGES.values())
    scripts = {
        name.replace(".", "/") + ".py"
        for name in re.findall(r"(?:-m |`)((?:scripts|benchmarks)\.[\w.]+)", text)
    }
    scripts |= set(re.findall(r"\b(?:benchmarks|tests)/[\w/]+\.py", text))
    assert len(scripts) > 10
    assert [script for script in scripts if not (ROOT / script).is_file()] == []


@pytest.mark.slow
def test_the_commands_in_the_prose_exist_with_their_flags():
    mentions = {
        (name, mention)
        for name, page in PAGES.items()
        for span in re.findall(r"`([^`]+)`", prose_of(page.read_text()))
        for mention in re.findall(r"^(?:exec )?(fctui [^;&]*)", " ".join(span.split()))
    }
    assert len(mentions) > 50
    assert {mention: wrong for mention in mentions if (wrong := mistakes_in(mention[1]))} == {}


@pytest.mark.parametrize(
    "mention", ["fctui trian", "fctui runs stpo RUN", "fctui sweep shwo", "fctui eval --episode N"]
)
def test_a_typo_in_the_prose_is_noticed(mention):
    assert mistakes_in(mention)


@todays_manual_only
def test_the_page_of_commands_has_every_command_and_verb():
    page = PAGES["docs/using/commands.md"].read_text()
    assert "stop" in verbs_of("runs")
    for command in COMMANDS:
        assert f"`fctui {command}" in page
        rows = "".join(re.findall(rf"^\|.*`fctui {command}\b.*", page, re.MULTILINE))
        if command == "runs":
            rows += page.partition("## Managing runs")[2]
        assert [verb for verb in verbs_of(command) if not re.search(rf"\b{verb}\b", rows)] == []
