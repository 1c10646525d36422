"""Looking into a hotspot: `runs episodes`, `runs solve`, `runs watch` and `runs clip`."""

import argparse

from fctui.cli.replay import EPISODE_FLAGS
from fctui.cli.runs.places import PLACE_FLAGS, bucket_of, level_of
from fctui.cli.shared.output import print_json, print_listing, print_result
from fctui.cli.shared.parsing import FORCE, argument, number_flag, switch
from fctui.cli.shared.targets import CHECKPOINT, RUN, run_invocation
from fctui.cli.shared.verbs import Verbs
from fctui.cli.shared.watching import show
from fctui.core.analysis.history import History
from fctui.core.base.errors import InputError
from fctui.core.base.files import check_output, typed_path
from fctui.core.base.text import printable
from fctui.core.control.hotspot_search import solve_hotspot
from fctui.core.runs.episodes import Episode
from fctui.core.runs.labels import terms_for
from fctui.core.runs.requests import Practise
from fctui.core.trainers.replay_protocol import Replay, open_player

VERBS = Verbs()

_KEYS = ("id", "timesteps", "level", "outcome", "start", "start_pos", "end_pos", "max_pos")


@VERBS.add(
    "episodes",
    "the latest training episodes that ended in a hotspot",
    RUN,
    *PLACE_FLAGS,
    number_flag("--limit", default=20, help="default: 20"),
)
def _episodes(args: argparse.Namespace) -> None:
    config = args.target.config()
    terms = terms_for(config)
    history = History.of(args.target, terms.good_outcomes, may_write=not config.is_foreign)
    history.update()
    level = level_of(args) or next(iter(history.furthest), "")
    episodes = history.ended_in(level, *bucket_of(args), args.limit)
    print_listing(
        args.json,
        [_facts_of(each) for each in episodes],
        ("EPISODE", "STEP", "CAUSE", "FROM", "END"),
        [
            (e.id or "-", f"{e.timesteps:,}", terms.label(e.cause), f"{e.start_pos:g}", f"{e.end_pos:g}")
            for e in episodes
        ],
        "No episode ended badly there",
    )


def _facts_of(episode: Episode) -> dict[str, object]:
    reward = episode.episode_reward if episode.rewarded else None
    return {key: getattr(episode, key) for key in _KEYS} | {"episode_reward": reward}


@VERBS.add(
    "solve",
    "search for a way past a hotspot, and say which buttons it takes",
    RUN,
    *PLACE_FLAGS,
    switch("--watch", help="then play the route in the terminal"),
)
def _solve(args: argparse.Namespace) -> None:
    answer = solve_hotspot(args.target, Practise(level_of(args), *bucket_of(args)))
    if args.watch:
        show(answer.replay, "terminal")
    if args.json:
        facts = {key: getattr(answer, key) for key in ("passable", "with_action_set", "missing", "summary")}
        buttons = [{"position": position, "buttons": held} for position, held in answer.buttons]
        print_json(facts | {"buttons": buttons, "route": answer.replay.target})
    else:
        print(*map(printable, [*answer.lines, f"Route: {answer.replay.target}"]), sep="\n")


_REPLAY_FLAGS = [RUN, CHECKPOINT, *EPISODE_FLAGS]


def _replay_of(args: argparse.Namespace) -> Replay:
    return run_invocation(args, episode=args.episode, deterministic=args.deterministic).replay()


@VERBS.add("watch", "replay a training episode or a checkpoint in the terminal", *_REPLAY_FLAGS)
def _watch(args: argparse.Namespace) -> None:
    show(_replay_of(args), "terminal")


@VERBS.add(
    "clip",
    "write a training episode's end, or a checkpoint's play, to a file",
    *_REPLAY_FLAGS,
    argument("file", type=typed_path, metavar="FILE", help="its ending chooses the format, such as .gif"),
    switch("--whole", help="all of a training episode, not just its end"),
    FORCE,
)
def _clip(args: argparse.Namespace) -> None:
    from fctui.core.base.video import VIDEO_ENDINGS, write_video

    path, replay = args.file.absolute(), _replay_of(args)
    check_output("FILE", path, force=args.force)
    player = open_player(replay)
    opened = player.switch("best")
    first_frame = 0 if args.whole else opened.first_frame
    if path.suffix.lower() in opened.exports:
        player.export(path, first_frame)
    elif path.suffix.lower() in VIDEO_ENDINGS:
        write_video(path, player.frames(first_frame), opened.frames_per_second)
    else:
        endings = dict.fromkeys(opened.exports + VIDEO_ENDINGS)
        raise InputError(f"{args.file} must end in {' or '.join(endings)}")
    print_result(args.json, {"path": str(path), "title": opened.title}, f"Wrote {path}")
