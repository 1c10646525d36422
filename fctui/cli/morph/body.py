"""`fctui morph body`."""

import argparse
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fctui.cli.shared.output import print_json, print_table
from fctui.cli.shared.parsing import FORCE, argument
from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import check_output, replacing, typed_path
from fctui.core.runs.folder import Run, members_of
from fctui.morph.catalog import BODIES, parse_body

if TYPE_CHECKING:
    from PIL.Image import Image

    from fctui.morph.world.specs import Creature, Floats

PICTURE_SIZE = (720, 540)


ARGUMENTS = [
    argument(
        "body",
        metavar="BODY|RUN",
        help=f"one of {', '.join(BODIES)}; or a run or checkpoint, for its typical design (RUN:1: agent 1's)",
    ),
    argument("--ckpt", default="best", metavar="EPOCH|NAME", help="of a run, or latest; default: best"),
    argument("--mjcf", type=typed_path, metavar="FILE", help="write the body as MuJoCo's XML"),
    argument("--image", type=typed_path, metavar="PNG", help="write a picture of it"),
    argument("--history", type=typed_path, metavar="PNG", help="write a picture of how it changed"),
    argument(
        "--cfg", "--config", type=typed_path, metavar="FILE", help="a CompetEvo checkpoint's config.yml"
    ),
    FORCE,
]


def run(args: argparse.Namespace) -> None:
    from fctui.morph.player.frame_sources import Gallery, portrait
    from fctui.morph.world.bodies import body_of, traits_of
    from fctui.morph.world.mjcf import body_xml

    for flag, path in (("--mjcf", args.mjcf), ("--image", args.image), ("--history", args.history)):
        if path and flag != "--mjcf" and path.suffix.lower() != ".png":
            raise InputError(f"{flag} {path} must end in .png")
        if path:
            check_output(flag, path, force=args.force)
    if args.image and args.image == args.history:
        raise InputError("--image and --history name the same file")
    creature, design, source = _find(args)
    if args.history and not (source and Run(source.parent).exists):
        raise InputError("--history needs a run of `fctui morph train`")
    try:
        figure = portrait(creature, design)
    except ValueError as error:
        raise InputError(f"the typical design of {args.body} does not compile: {cause_of(error)}") from None
    body = body_of(creature, design)
    draw = partial(figure.draw, turn=60 if creature.species == "humanoid" else 20, margin=figure.margin)
    if args.mjcf:
        with replacing(args.mjcf) as temporary:
            temporary.write_text(body_xml(body))
    if args.image:
        _save(draw(*PICTURE_SIZE), args.image)
    if args.history and source:
        _save(Gallery(source.parent).sheet(), args.history)

    parts, traits = [part for part in body.torso.walk() if not part.absent], traits_of(creature, design)
    facts = {
        "body": creature.name,
        "checkpoint": source and str(source),
        "mass": round(float(figure.model.body_mass.sum()), 3),
        "parts": len(parts),
        "motors": sum(len(part.hinges) for part in parts),
    }
    if args.json:
        print_json(facts | {"traits": traits, "design": design.tolist()})
        return
    if sys.stdout.isatty():
        columns, rows = shutil.get_terminal_size()
        _print_picture(draw(min(columns, 100), 2 * min(30, max(8, rows - 9))))
    summary = "{body}: {mass} kg, {parts} parts, {motors} motors".format(**facts)
    print_table(
        [("Body", summary), *((name.capitalize(), f"{value:+.2f}") for name, value in traits.items())]
    )


def _find(args: argparse.Namespace) -> "tuple[Creature, Floats, Path | None]":
    """Return the creature, its design and its checkpoint. A body's name wins over a run's."""
    from fctui.morph.locate import agent_of, checkpoint_at, locate
    from fctui.morph.world.bodies import first_design
    from fctui.morph.world.specs import Creature

    try:
        species, kind = parse_body(args.body)
    except InputError as no_body:
        try:
            path, index = locate(args.body, args.runs_dir)
        except InputError:
            if members_of(args.body, args.runs_dir):
                raise
            raise InputError(f"{no_body} (nor is there such a run)") from None
        checkpoint = checkpoint_at(path, args.ckpt, args.cfg)
        agent = agent_of(checkpoint, index)
        return agent.creature, agent.typical_design(), checkpoint.path
    creature = Creature(species=species, kind=kind)
    return creature, first_design(creature), None


def _save(image: "Image", path: Path) -> None:
    with replacing(path) as temporary:
        image.save(temporary, "PNG")


def _print_picture(image: "Image") -> None:
    """Print an image with half-block characters."""
    import numpy as np
    from rich.color import Color
    from rich.console import Console
    from rich.style import Style
    from rich.text import Text

    rows, console = np.asarray(image).tolist(), Console()
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        pairs = zip(upper, lower, strict=True)
        styles = (Style(color=Color.from_rgb(*top), bgcolor=Color.from_rgb(*bottom)) for top, bottom in pairs)
        console.print(Text.assemble(*(("▀", style) for style in styles)))
