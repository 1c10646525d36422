"""Record the README's animation from the real cockpit, in tmux: python -m scripts.demo_gif

Only the captions are added. The script fails unless the agent gets stuck, and the fix gets it through.
"""

import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from fctui.core.control import jobs
from fctui.core.runs.folder import Run, list_runs
from scripts.screenshots import IMAGES, picture_of
from tests.support.terminal import FCTUI, Terminal

COMMAND = "fctui train --action-set 'LEFT;RIGHT' --name no-jump --detach"
SIZE = (100, 30)
MAX_BYTES = 1_500_000
PATIENCE_SECONDS = 300
MOSTLY_CLEARS = re.compile(r"clear +[━─]+ +(9[5-9]|100)%")

Shot = tuple[str, int]
"""A screen with its caption, and for how many milliseconds it is shown."""


def film(terminal: Terminal, until: Callable[[str], object]) -> list[str]:
    screens: list[str] = []
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not screens or not until(terminal.text()):
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up at:\n{terminal.text()}")
        screens.append(terminal.text(coloured=True))
        time.sleep(0.15)
    return [*screens, terminal.text(coloured=True)]


def still(terminal: Terminal, wanted: str) -> list[str]:
    terminal.wait_for(wanted, PATIENCE_SECONDS)
    time.sleep(1)
    return [terminal.text(coloured=True)]


def scene(caption: str, screens: list[str], seconds: float, frames: int = 1) -> list[Shot]:
    """Pick evenly spaced screens, so that a scene is as long on a slow machine as on a fast one."""
    last = len(screens) - 1
    picked = (screens[last - last * left // max(1, frames - 1)] for left in reversed(range(frames)))
    banner = f"\x1b[0;1;38;5;16;48;5;221m{caption:^{SIZE[0]}}\x1b[0m"
    return [(screen + banner, round(1000 * seconds / frames)) for screen in picked]


def get_stuck(terminal: Terminal) -> list[Shot]:
    terminal.press(f"{COMMAND} && fctui")
    shots = scene("This agent gets no jump button", still(terminal, "&& fctui"), 2.5)
    terminal.press("Enter")
    terminal.wait_for("1 running")
    terminal.press("Enter")
    terminal.wait_for("(training)")
    screens = film(terminal, lambda screen: "F fix" in screen)
    shots += scene("It is stuck: its episodes end at one place", screens, 2.5, 8)

    terminal.press("Enter")
    film(terminal, lambda screen: "▀" in screen and "Drawing" not in screen)
    shots += scene("Enter shows where", still(terminal, "fails"), 2.5)
    terminal.press("Escape")
    terminal.wait_for("F fix")
    terminal.press("6")
    return shots + scene("A finding says why, and offers a fix", still(terminal, "lacks A"), 4)


def get_through(terminal: Terminal, fork: Run) -> list[Shot]:
    def has_learnt(_screen: str) -> bool:
        best, recent = (status := fork.status()).best, status.recent_success_rate or 0
        return bool(best and min(best.success_rate, recent) >= 0.9)

    shots = scene("One key: F", [terminal.text(coloured=True)], 1.5)
    terminal.press("F")
    terminal.wait_for("fork of no-jump")
    film(terminal, lambda screen: "no episodes yet" not in screen)
    terminal.press("3")
    terminal.wait_for("[3 curves]")
    shots += scene("A fork has the button, and learns (sped up)", film(terminal, has_learnt), 5, 20)
    terminal.press("1")
    screens = film(terminal, lambda screen: "It helped" in screen and MOSTLY_CLEARS.search(screen))
    shots += scene("It helped: nearly every episode clears the level", screens, 2.5)

    jobs.pause(fork)  # or on a small machine the replay would drop frames
    terminal.press("r")
    terminal.wait_for("playing")
    screens = film(terminal, lambda screen: "■ ended" in screen)
    if "Cleared" not in terminal.text():
        raise SystemExit(f"the replay did not clear the level:\n{terminal.text()}")
    caption = "r replays it getting through (sped up)"
    return shots + scene(caption, screens, 9, 75) + scene(caption, screens, 2)


def record() -> list[Shot]:
    path = f"{Path(FCTUI).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": path, "PS1": "$ ", "HISTFILE": os.devnull, "COLORTERM": "truecolor"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Terminal("bash", "--norc", cwd=Path(folder), size=SIZE, **variables) as terminal,
    ):
        try:
            return get_stuck(terminal) + get_through(terminal, Run(Path(folder, "runs", "no-jump-fork")))
        finally:
            for run in list_runs(Path(folder, "runs")):
                if run.status().live:
                    jobs.stop(run)
                    jobs.wait(run)


def write_gif(shots: list[Shot], path: Path) -> None:
    """With one palette, so that each frame holds only what changed."""
    large = (picture_of(screen) for screen, _ in shots)
    pictures = [
        each.resize((each.width * 2 // 3, each.height * 2 // 3), Image.Resampling.BOX) for each in large
    ]
    width, height = pictures[0].size
    sheet = Image.new("RGB", (width, height * len(samples := pictures[::6])))
    for number, picture in enumerate(samples):
        sheet.paste(picture, (0, height * number))
    palette = sheet.quantize(64, Image.Quantize.FASTOCTREE)
    # The octree would give the dark panels the tint of their neighbours, and the deaths that of the ground.
    greys, red = (18, 28, 38, 48, 58, 88, 118, 148, 178, 218), (255, 95, 95)
    palette.putpalette([*(level for grey in greys for level in [grey] * 3), *red, *palette.getpalette()])
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(path, save_all=True, append_images=rest, duration=[shown for _, shown in shots], loop=0)


def main() -> None:
    write_gif(shots := record(), path := IMAGES / "demo.gif")
    print(f"{path.name}: {len(shots)} frames, {(size := path.stat().st_size):,} bytes")
    if size > MAX_BYTES:
        raise SystemExit(f"that is over {MAX_BYTES:,}")


if __name__ == "__main__":
    main()
