"""docs/api.md and the modules agree on what is public."""

import ast
import re
from collections import defaultdict
from importlib import import_module
from pkgutil import resolve_name

from tests.docs.manual import EXAMPLE_TRAINER, PAGES, ROOT, todays_manual_only

PAGE = PAGES["docs/api.md"].read_text()


def listed():
    names = defaultdict(set)
    for module, cell in re.findall(r"^\| `([\w.]+)` \|([^|]*)\|", PAGE, re.MULTILINE):
        names[module] |= set(re.findall(r"`(\w+)`", cell))
    return names


def test_each_listed_name_imports():
    assert "Trainer" in listed()["fctui.trainer"]
    for name, names in listed().items():
        module = import_module(name)
        assert [each for each in names if not hasattr(module, each)] == []


@todays_manual_only
def test_the_listed_names_are_each_modules_all():
    for name, names in listed().items():
        assert set(getattr(import_module(name), "__all__", ())) - {"__version__"} == names - {"__version__"}


def test_the_classes_that_zips_name_import():
    names = re.findall(r"`(fctui(?:\.[a-z]+)+\.[A-Z]\w+)`", PAGE)
    assert [isinstance(resolve_name(name), type) for name in names] == [True, True]


@todays_manual_only
def test_no_other_module_offers_names():
    offering = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in ROOT.glob("fctui/**/*.py")
        if re.search("^__all__", path.read_text(), re.MULTILINE)
    }
    assert offering <= set(listed())


def test_the_examples_use_only_listed_names():
    used = {
        (node.module, alias.name)
        for path in (*EXAMPLE_TRAINER.glob("fctui_cliff/*.py"), EXAMPLE_TRAINER.with_name("plugin.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "fctui"
        for alias in node.names
    }
    assert len(used) > 15
    assert [(module, name) for module, name in used if name not in listed()[module]] == []
