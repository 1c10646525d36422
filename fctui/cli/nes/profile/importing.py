"""`profile import`."""

import argparse
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fctui.cli.shared.output import print_json, print_table
from fctui.cli.shared.parsing import FORCE, argument
from fctui.cli.shared.verbs import Verbs
from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import check_output, replace_file, typed_path
from fctui.core.base.text import printable
from fctui.nes.games.catalogue import PROFILE_FOLDER
from fctui.nes.games.retro import find_integrations, import_integration

VERBS = Verbs()


@VERBS.add(
    "import",
    "turn Stable Retro's integrations into profiles",
    argument(
        "folder",
        nargs="?",
        type=typed_path,
        metavar="FOLDER",
        help="an integration, or a folder with many (default: those of an installed stable-retro)",
    ),
    argument(
        "--output",
        type=typed_path,
        default=PROFILE_FOLDER / "retro",
        metavar="DIR",
        help="default: %(default)s",
    ),
    FORCE,
)
def _import(args: argparse.Namespace) -> None:
    root = args.folder or _installed_integrations()
    if not (folders := find_integrations(root)):
        raise InputError(f"there is no NES integration, which is a folder with a data.json, in {root}")
    imported: list[dict[str, Any]] = []
    refused = []
    for folder in folders:
        name = folder.resolve().name
        try:
            result, path = import_integration(folder), args.output / f"{name}.toml"
            _write_import(path, result.text.encode(), args.force)
            imported.append({"name": name, "path": str(path), "left_out": result.left_out})
        except InputError as error:
            refused.append({"name": name, "reason": str(error)})
    if len(folders) == 1 and refused:
        raise InputError(f"cannot import {refused[0]['name']}: {refused[0]['reason']}")
    if args.json:
        print_json({"imported": imported, "refused": refused})
        return
    print(printable(f"Imported {len(imported)} into {args.output}, and refused {len(refused)}."))
    print_table([("refused", entry["name"], entry["reason"]) for entry in refused])
    if len(imported) == 1:
        print_table(("not carried over", what) for what in imported[0]["left_out"].values())
    elif losses := Counter(kind for entry in imported for kind in entry["left_out"]):
        counts = ", ".join(f"{kind} in {count}" for kind, count in losses.most_common())
        print(f"Not carried over: {counts}. Each file's first lines say what it lacks.")


def _write_import(path: Path, data: bytes, force: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unchanged = path.is_file() and path.read_bytes() == data
        check_output("--output", path, force=force or unchanged)
        replace_file(path, data)
    except OSError as error:
        raise InputError(f"cannot write {cause_of(error)}") from None


def _installed_integrations() -> Path:
    for package in ("stable_retro", "retro"):
        if (spec := find_spec(package)) and spec.origin and (Path(spec.origin).parent / "data").is_dir():
            return Path(spec.origin).parent / "data"
    raise InputError("stable-retro is not installed here; give the folder that holds its integrations")
