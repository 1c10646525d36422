"""`profile make` and `profile check`."""

import argparse
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from fctui.cli.shared.output import print_json, print_notes, print_progress, print_table
from fctui.cli.shared.parsing import FORCE, argument
from fctui.cli.shared.verbs import Verbs
from fctui.core.base.errors import InputError
from fctui.core.base.files import check_output, typed_path
from fctui.nes.env.game_setup import set_up
from fctui.nes.games.catalogue import profile_named
from fctui.nes.games.profile import Profile
from fctui.nes.maker.draft import DraftEditor
from fctui.nes.maker.trial import Trial, try_profile
from fctui.nes.roms.discovery import find_rom
from fctui.nes.roms.ines import Rom, load_rom
from fctui.nes.settings import EnvSettings

VERBS = Verbs()


@VERBS.add(
    "make",
    "find a game's start-up, goal and deaths by experiment, and check them",
    argument("rom", nargs="?", metavar="ROM", help="default: Sprout"),
    argument("--output", type=typed_path, metavar="TOML", help="default: profiles/NAME.toml"),
    FORCE,
)
def _make(args: argparse.Namespace) -> None:
    editor = DraftEditor(load_rom(args.rom))
    path = args.output or editor.usual_path
    if path.suffix.lower() != ".toml":
        raise InputError(f"--output {path} must end in .toml")
    if path.parent.exists():  # a missing folder is made when the profile is saved
        check_output("--output", path, force=args.force)
    print_notes(editor.rom.notes)
    trial = editor.make(lambda line: print_progress(f"{line}…"))
    editor.save(path, trial.verdicts)
    _report(args, path, editor.profile, trial, editor.goal)


@VERBS.add(
    "check",
    "look for mistakes in a profile, and try it with random play",
    argument("profile", metavar="PROFILE", help="a TOML file, or a profile's name"),
    argument("--rom", metavar="FILE", help="the game to try it on (default: found by its hash)"),
)
def _check(args: argparse.Namespace) -> None:
    profile = profile_named(args.profile)
    trial = None
    if rom := load_rom(args.rom) if args.rom else _rom_for(profile):
        game = set_up(EnvSettings(observation_type="ram"), rom, profile)
        print_notes(game.notes)
        trial = try_profile(game)
    else:
        print_notes(["the file has no mistake, but its ROM is not under roms/; give --rom to play it"])
    _report(args, profile.path, profile, trial)


def _rom_for(profile: Profile) -> Rom | None:
    for sha1 in profile.dumps:
        with suppress(InputError):
            return find_rom(sha1, None)
    return None


def _report(
    args: argparse.Namespace, path: Path | None, profile: Profile, trial: Trial | None, goal: str = ""
) -> None:
    about = {"name": profile.name, "progress": profile.progress, "actions": profile.actions}
    about |= {"goal": goal} if goal else {}
    verdicts = trial.verdicts if trial else []
    if args.json:
        result = {
            "path": path and str(path),
            "values": profile.file.values,
            "verdicts": [asdict(verdict) | {"mended": verdict.mended} for verdict in verdicts],
            "trial": trial
            and {
                "random": asdict(trial.random),
                "best_constant": asdict(trial.best_constant),
                "warnings": [str(verdict) for verdict in verdicts if not verdict.mended],
            },
        }
        print_json(about | result)
        return
    print_table([("file", path or "built in"), *about.items(), *profile.file.values.items()])
    for line in ("", *trial.baselines, *verdicts) if trial else ():
        print(line)
