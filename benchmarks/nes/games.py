"""From a folder of ROMs to agents, with no profile written by hand. It fetches nothing, and resumes.

python -m benchmarks.nes.games learn ROM_OR_FOLDER... [--seconds 60] [--seed 0]
python -m benchmarks.nes.games starts FOLDER
python -m benchmarks.nes.games novelty [--steps 300k]

`learn` makes each game's profile, ignoring any built-in one, and trains for the rest of the time. Check its
numbers on NAME.png, whose rows are the agent's median episode and one of random play.
`starts` writes a sheet of each game's first frame, in which a person counts those that are in play.
"""

import argparse
import time
from collections.abc import Sequence
from contextlib import chdir, closing
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.commands import fctui, kept, print_table
from fctui.nes.checkpoints.format import checkpoint_of
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.learn.evaluation import consoles_for, evaluate
from fctui.nes.learn.networks.inference import Network, choose_device
from fctui.nes.learn.networks.policies import load_policy
from fctui.nes.maker.draft import DraftEditor
from fctui.nes.maker.trial import try_profile
from fctui.nes.recordings import Recording
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom
from fctui.nes.settings import EnvSettings

EPISODES_OF_EACH_ACTION = 8
START_UP_SECONDS = 1
"""Of `train`, before its --time-limit begins to count."""
STRIP_FRAMES = 10
RUNS = Path("runs")

Frames = list[tuple[str, np.ndarray]]


def learn(args: argparse.Namespace) -> None:
    results = []

    def row(rom: Path) -> list[object]:
        name = f"{rom.stem}-{args.seed}"
        result = kept(Path(f"{name}.json"), lambda: train_one(args, rom, name))
        gains = [result[key] - result["start"] for key in ("random", "constant", "agent")]
        results.append(ratio := gains[2] / max(*gains[:2], 1))
        cost = [f"{result['make_seconds']:.1f}", f"{result['seconds']:.0f}", result["steps"]]
        return [rom.stem, result["goal"], *cost, *(f"{gain:.0f}" for gain in gains), f"{ratio:.1f}"]

    header = ("Game", "Goal", "Maker (s)", "In all (s)", "Steps", "Random", "Constant", "Agent", "Ratio")
    print_table(header, map(row, args.roms))
    print(f"{sum(ratio >= 2 for ratio in results)} of {len(results)} gained twice the better baseline.")


def train_one(args: argparse.Namespace, rom: Path, name: str) -> dict[str, Any]:
    profile = Path(f"{name}.toml").absolute()
    made = fctui(RUNS, "profile", "make", rom, "--output", profile, "--force")
    left = max(1, args.seconds - made.seconds - START_UP_SECONDS)
    budget = (
        ["--total-timesteps", args.steps] if args.steps else ["--time-limit", left, "--total-timesteps", "1G"]
    )
    run = f"{name}-{time.strftime('%H%M%S')}"
    flags = ["--rom", rom, "--game", profile, "--seed", args.seed, *args.train_flags]
    trained = fctui(RUNS, "train", "--name", run, *budget, *flags)
    checkpoint = checkpoint_of(RUNS / run)
    with closing(BatchEnv(game := checkpoint.game({}), consoles_for(args.episodes))) as env:
        network = Network(load_policy(checkpoint, env), choose_device(game.settings))
        agent = evaluate(network, env, args.episodes, args.seed)
    assert agent is not None
    plain = set_up(EnvSettings(rom=str(rom), game=str(profile), observation_type="ram"))
    trial = try_profile(plain, args.episodes, EPISODES_OF_EACH_ACTION)
    frames = strip(plain, agent.typical[0], "agent") + strip(plain, random_episode(plain), "random")
    sheet(frames, STRIP_FRAMES).save(f"{name}.png")
    return {
        "goal": made.answer["goal"],
        "verdicts": made.answer["verdicts"],
        "make_seconds": made.seconds,
        "seconds": made.seconds + trained.seconds,
        "steps": trained.answer["timesteps"],
        "start": fmean(episode["start_pos"] for episode in agent.played),
        "random": trial.random.mean_max_pos,
        "constant": trial.best_constant.mean_max_pos,
        "agent": agent.scores.mean_max_x,
        "outcomes": agent.scores.outcomes,
    }


def random_episode(game: Game[EnvSettings]) -> Recording:
    with closing(BatchEnv(game, 1, seed=0)) as env:
        env.restart()
        while not any(env.step(env.random.integers(len(game.actions), size=1))[1:]):
            pass
        return env.recording(0)


def strip(game: Game[EnvSettings], episode: Recording, player: str) -> Frames:
    """Return evenly spaced frames of an episode, each with its step and position."""
    buttons, frames = episode.buttons(), []
    shown = np.linspace(0, len(buttons) - 1, STRIP_FRAMES).round()
    with closing(BatchEnv(game, 1)) as env:
        env.restart(idle_frames=episode.idle_frames)
        for step, held in enumerate(buttons):
            env.draw = step in shown
            env.press(np.array([held]))
            for _ in range(int((shown == step).sum())):
                frames.append(
                    (f"{player} step {step}: {env.progress.position[0]}", env.consoles.screen(0).copy())
                )
    return frames


def starts(args: argparse.Namespace) -> None:
    def first_frame(rom: Path) -> str:
        editor = DraftEditor(load_rom(str(rom)))
        Image.fromarray(editor.console.screen(0)).save(f"starts/{rom.stem}.png")
        return str(editor.start_verdict or "")

    Path("starts").mkdir(exist_ok=True)
    verdicts = {
        rom.stem: kept(Path(f"starts/{rom.stem}.json"), lambda rom=rom: first_frame(rom)) for rom in args.roms
    }
    print_table(
        ("Game", "Verdict"), [(name, text.partition(". To do")[0]) for name, text in verdicts.items() if text]
    )
    sheet([(name, np.asarray(Image.open(f"starts/{name}.png"))) for name in verdicts], 10).save("starts.png")


def novelty(args: argparse.Namespace) -> None:
    """Train on Sprout with no profile, and then measure the agent with Sprout's profile."""
    budget = ["--total-timesteps", args.steps or "300k", "--threads", 1, "--seed", args.seed]
    fctui(RUNS, "train", "--name", name := f"novelty-{args.seed}", "--game", "none", *budget)
    agent = fctui(RUNS, "eval", name, "--episodes", args.episodes, "--game", "sprout").answer
    trial = try_profile(set_up(EnvSettings(action_set="general")), args.episodes, EPISODES_OF_EACH_ACTION)
    rows = [(each.player, each.mean_max_pos, each.outcomes) for each in (trial.random, trial.best_constant)]
    print_table(
        ("Player", "Mean furthest position", "Outcomes"),
        [*rows, ("agent", agent["mean_max_x"], agent["outcomes"])],
    )


def sheet(frames: Frames, columns: int) -> Image.Image:
    width, height, caption = 192, 180, 12
    image = Image.new("RGB", (columns * width, -(-len(frames) // columns) * (height + caption)))
    for index, (text, frame) in enumerate(frames):
        x, y = index % columns * width, index // columns * (height + caption)
        image.paste(
            Image.fromarray(frame).resize((width - 2, height), Image.Resampling.BOX), (x, y + caption)
        )
        ImageDraw.Draw(image).text((x, y), text, fill="yellow")
    return image


def roms_in(paths: Sequence[Path]) -> list[Path]:
    return [
        rom.absolute() for path in paths for rom in (sorted(path.glob("*.nes")) if path.is_dir() else [path])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("learn", "starts", "novelty"))
    parser.add_argument("roms", nargs="*", type=Path, default=[BUILT_IN_ROM])
    parser.add_argument("--seconds", type=float, default=60, help="for the maker and the training together")
    parser.add_argument("--steps", help="train for this many steps instead")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--train-flags", type=str.split, default=[], help="as in --train-flags='--threads 1'")
    parser.add_argument("--folder", type=Path, default=Path("build/games"), help="keeps the results")
    args = parser.parse_args()
    args.roms = roms_in(args.roms)
    args.folder.mkdir(parents=True, exist_ok=True)
    with chdir(args.folder):
        {"learn": learn, "starts": starts, "novelty": novelty}[args.what](args)
    print(f"The results and pictures are in {args.folder}")


if __name__ == "__main__":
    main()
