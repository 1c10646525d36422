"""Each parser as a function of bytes, with sound samples. Only an InputError may come out of one.

They work in the current folder, and use what they have read, as a late crash is no better than an early one.
"""

import base64
import gzip
import io
import json
import re
import shutil
import zipfile
import zlib
from collections import defaultdict
from contextlib import closing, redirect_stdout, suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fctui.cli.runs import listing
from fctui.core.analysis import history, level_map
from fctui.core.analysis.log_summary import Analysis
from fctui.core.base.errors import DivergedError, FctuiError, InputError
from fctui.core.export import files, html_report, map_figure
from fctui.core.runs import notes
from fctui.core.runs.folder import Run
from fctui.core.runs.frontier import read_frontier
from fctui.core.runs.guidance import read_guidance
from fctui.core.runs.run_list import read_run
from fctui.core.sweeps import ranking
from fctui.core.sweeps.spec import read_spec
from fctui.core.sweeps.store import Record, Sweep, Trial
from fctui.core.trainers.config_file import read_config, read_table
from fctui.core.trainers.descriptor import trainer_named
from fctui.core.trainers.replay_protocol import Look, Replay, open_player
from fctui.core.trainers.settings import build
from fctui.core.trainers.user_config import user_config, user_config_file
from fctui.nes import _native, routes
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.emulators.consoles import Start
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import game_of_run, set_up
from fctui.nes.env.rules import Rules
from fctui.nes.env.startup import find_start
from fctui.nes.games.profile import parse_profile
from fctui.nes.games.retro import import_integration
from fctui.nes.guidance.trace import trace_route
from fctui.nes.movies.conversion import movie_of
from fctui.nes.movies.fm2 import movie_text, read_movie, rom_md5
from fctui.nes.player.route_episodes import ShownRoute
from fctui.nes.recordings import pack_inputs
from fctui.nes.restarts.curriculum import Curriculum, Restarter
from fctui.nes.restarts.storage import MEMBER, pack_curriculum, restore_curriculum
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom
from fctui.nes.search.explorer import Options
from fctui.nes.search.levels import LevelSearch
from fctui.nes.search.storage import dump_search, restore_search
from fctui.nes.search.whole_game import WholeGame
from fctui.nes.settings import EnvSettings, Settings
from fctui.nes.solve.results import read_results
from fctui.nes.teachers import copy_name, stored_teachers
from fctui.widgets.map.level_view import Viewport, cells_row, route_row
from fctui.xiangqi.agents import open_agent
from fctui.xiangqi.checkpoints import Checkpoint
from fctui.xiangqi.game.diagram import board_svg
from fctui.xiangqi.game.notation import NOTATIONS, read_move, write_move
from fctui.xiangqi.game.pgn import read_pgn, write_pgn
from fctui.xiangqi.game.records import plain_notes
from fctui.xiangqi.game.rules import START, Game
from fctui.xiangqi.mcts.uci import MctsEngine
from fctui.xiangqi.nnue.learner import Learner
from fctui.xiangqi.nnue_settings import NNUE, NnueSettings
from fctui.xiangqi.settings import Settings as XiangqiSettings
from tests.untrusted import forgery
from tests.untrusted.forgery import BEST, RUNS

PARSERS = {}
"""By name: the function, and one that returns its samples."""
HAS_MUJOCO = find_spec("mujoco") is not None

ODDITIES = [
    *(b"", b"0", b"-1", b"1", b"2", b"256", b"65536", b"-2147483649", b"1" + b"0" * 19),
    *(b"9" * 400, b"9" * 5000, b"0x" + b"f" * 5000),
    *(b"0.5", b"1e-320", b"1e38", b"1e99", b"-1e308", b"1e999", b"NaN", b'"nan"', b'"-inf"', b"inf"),
    *(b"null", b"true", b"[]", b"{}", b"[1]", b"[[1, 2]]", b'{"a": 1}', b"[" * 40 + b"]" * 40, b"[" * 3000),
    *(b'""', b'"a"', b'"\\u0000"', b'"\\ud800"', b'"\\u001b[2J"', b'"../.."', b'"' + b"a" * 5000 + b'"'),
    *(b"\x00", b"\xff", b"\n", "²".encode(), "٣".encode(), b"*a", b"!!python/name:os.getcwd", b"-", b"()"),
]  # fmt: skip
_VALUE = re.compile(
    rb'"[^"\n]*"(?!\s*:)|-?\b[0-9][\w.+-]*|\b(?:true|false|null)\b|\[[^\[\]\n]*\]|\{[^{}\n]*\}'
)


def with_oddity(data, where, oddity):
    """In place of one of its values, which blind changes of bytes would seldom manage."""
    spans = [match.span() for match in _VALUE.finditer(data)] or [(where % (len(data) + 1),) * 2]
    start, stop = spans[where % len(spans)]
    return data[:start] + oddity + data[stop:]


def parser(*samples, needs=True):
    """A sample is bytes, text, a file, or a function that makes bytes."""

    def made(sample):
        if isinstance(sample, Path):
            return sample.read_bytes()
        return sample() if callable(sample) else sample.encode() if isinstance(sample, str) else sample

    def register(function):
        if needs:
            PARSERS[function.__name__] = function, lambda: list(map(made, samples))
        return function

    return register


def text_of(data):
    return data.decode(errors="replace")


def file_of(name, data):
    (path := Path(name).absolute()).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def copy_of(trainer):
    """Made once: each parser overwrites the same file of it."""
    folder = Path(trainer).absolute()
    return folder if folder.exists() else shutil.copytree(RUNS / trainer, folder)


def watch(trainer, **what):
    player = open_player(Replay(trainer=trainer, target=str(copy_of(trainer)), **what))
    player.switch("best")
    for frame in (0, 5):
        player.look(Look(frame, 32, 32))
    return player


@parser(BUILT_IN_ROM.with_suffix(".toml"), BUILT_IN_ROM.with_name("smb.toml"), RUNS / "profile.toml")
def profile(data):
    parsed, ram = parse_profile(text_of(data), Path("p.toml")), np.arange(7 * 2048).astype(np.uint8)
    reading = parsed.read(ram := ram.reshape(7, 2048))
    for formula in (*parsed.formulas.named.values(), *parsed.terms.values()):
        formula(reading)
    rules = Rules(
        parsed, EnvSettings(), 7, defaultdict(float, time=1), "tiles_place" if parsed.tiles else None
    )
    rules.restart(np.ones(7, bool), ram)
    rules.native.step(~ram, np.zeros(7, bool))


@parser(
    "word(ram[$14:$16]) * 2 - signed(ram[3]) // 4 if 1 < ram[ram[2] + 1] <= 9 and not lives else -1",
    "max(change(bcd(reverse(ram[0:4:2]))), 0) >> 1 | digits(ram[1:3] & 15) ^ any(ram[5:9] in (1, 2)) % 3",
)
def formula(data):
    profile(f'name = "a"\n[values]\nx = {json.dumps(text_of(data), ensure_ascii=False)}'.encode())


@parser(
    '{"info": {"score": {"address": 9, "type": ">d3"}, "lives": {"address": 4, "type": "|i1", "mask": 7}}}\n'
    '{"reward": {"variables": {"score": {"reward": 0.5, "penalty": 1}}}, "actions": [[[], ["A"]], [["UP"]]],'
    ' "done": {"nodes": {"a": {"variables": {"lives": {"op": "equal", "reference": -1}}}}}, "crop": [0]}'
)
def retro_integration(data):
    for name, part in zip(("data.json", "scenario.json"), data.partition(b"\n")[::2], strict=True):
        file_of(f"Game-Nes/{name}", part)
    import_integration(Path("Game-Nes")).text.encode()


_ROM = b"NES\x1a\x1c\x00\x00\x08\x00\x0f" + bytes(6 + 128)  # NES 2.0 can spell 128 bytes of program


@parser(
    _ROM,
    gzip.compress(_ROM, mtime=0),
    *(forgery.zip_of({"a.nes": _ROM, "b.txt": b"b"}, method) for method in (0, 8, 14)),
    forgery.zip_of({"a": _ROM, "b": b"b"}, zipfile.ZIP_LZMA),
)
def rom(data):
    load_rom(file_of("a.nes", data))


@parser(BUILT_IN_ROM.read_bytes()[:16])
def rom_header(data):
    image = load_rom(file_of("a.nes", data + BUILT_IN_ROM.read_bytes()[16:])).image
    with suppress(ValueError):  # the native module's way to refuse
        _native.Batch(image, 1, 1).step(np.zeros((1, 2), np.uint8), np.ones(1, np.int32), True)


@cache
def _sound_snapshot():
    batch = _native.Batch(BUILT_IN_ROM.read_bytes(), 1, 1)
    batch.step(np.zeros((1, 2), np.uint8), np.full(1, 30, np.int32))
    return batch.save(0)


@parser(lambda: _sound_snapshot()[:-4])
def snapshot(data):
    console, sound = _native.Batch(BUILT_IN_ROM.read_bytes(), 1, 1), _sound_snapshot()
    console.load(0, sound)
    try:
        console.load(0, data + zlib.crc32(data).to_bytes(4, "little"))
    except ValueError as error:  # the native module's way to refuse
        assert console.save(0) == sound
        raise InputError(str(error)) from None
    console.step(np.zeros((1, 2), np.uint8), np.ones(1, np.int32), True)


def _first_lines(path, count=3):
    return b"".join(path.read_bytes().splitlines(keepends=True)[:count])


def _export_all():
    run = Run(copy_of("xiangqi"))  # which has no level to draw in a child process
    listing._row(read_run(run))
    for what in files.ABOUT:
        # matplotlib is too slow for so many inputs. tests/cli/test_figures.py gives it extreme ones.
        with suppress(InputError), patch.object(html_report, "_inline", lambda _: ""):
            files.write_export(file := io.StringIO(), [run], what)
            file.getvalue().encode()


@parser(
    *(_first_lines(RUNS / name / "episode_log.jsonl") for name in ("nes", "xiangqi")),
    _first_lines(RUNS.parents[1] / "toolkit-run" / "episode_log.jsonl"),
    gzip.compress(_first_lines(RUNS / "morph" / "episode_log.jsonl"), mtime=0),
    _first_lines(RUNS / "morph" / "episode_log.jsonl").decode().encode("utf-16"),
)
def episode_log(data):
    (analysis := Analysis(file_of(copy_of("xiangqi") / "episode_log.jsonl", data), 32)).update()
    if analysis.has_episodes:
        json.dumps(analysis.summary(5), allow_nan=False)
    _export_all()


@parser(*(RUNS / "xiangqi" / name for name in ("metrics.jsonl", "events.jsonl")))
def other_logs(data):
    for name in ("metrics.jsonl", "events.jsonl"):
        file_of(copy_of("xiangqi") / name, data)
    _export_all()


@parser(RUNS / "xiangqi" / "status.json", RUNS / "xiangqi" / "notes.json")
def status_and_notes(data):
    for name in ("status.json", "notes.json"):
        file_of(copy_of("xiangqi") / name, data)
    _export_all()
    notes.set_note(Run(copy_of("xiangqi")), "mine")


@parser(
    '{"format": 1, "timesteps": 9, "levels": {"1-1": {"solved": true, "furthest": 7, "obstacle": "a"}}}',
    '{"searching": "1-1", "cells": {"1-1": [[16, 3], [48, 1]]}}',
)
def search_results_and_frontier(data):
    run = Run(copy_of("nes"))
    for name in ("search.json", "frontier.json"):
        file_of(run.path / name, data)
    for cells in filter(None, read_frontier(run).cells.values()):
        cells_row(Viewport(0, 8, 70, 32), cells)
    read_results(run).best(run.config())


@parser('{"1-1": {"starts": [[16, 0.9], [48, 0]], "clears": true}}')
def guidance(data):
    run = Run(copy_of("nes"))
    file_of(run.guidance_file, data)
    for level in read_guidance(run).values():
        route_row(Viewport(0, 8, 70, 32), level)


@cache
def sprout():
    return set_up(EnvSettings(threads=1))


def new_search():
    return LevelSearch(sprout(), "1-1")


@cache
def saved_fields():
    return msgspec.msgpack.decode(zlib.decompress(dump_search(new_search())))


def _changes_to_a_search(*names):
    return lambda: msgspec.msgpack.encode({name: saved_fields()[name] for name in names})


@parser(
    _changes_to_a_search("identity", "steps", "deaths", "random", "origins"),
    _changes_to_a_search("explorations", "held"),
    lambda: msgspec.msgpack.encode({"table": new_search().archive.table[:1].tobytes(), "paths": [b""]}),
    msgspec.msgpack.encode({"found": [(b"\x80", 9, 0, 9, 9, "clear")]}),
)
def saved_search(data):
    """A MessagePack map of some fields. The whole, with its snapshots, is too long for a fuzzer."""
    others = msgspec.msgpack.encode(saved_fields())
    count = len(saved_fields()) + (data[0] & 15 if data else 0)  # of two equal keys, the later one counts
    packed = b"\xde" + count.to_bytes(2, "big") + others[1:] + data[1:]
    restore_search(search := new_search(), zlib.compress(packed, 0))
    search.run(1)
    assert search.obstacle() and search.frontier >= search.furthest().position and dump_search(search)


def new_whole_game():
    return WholeGame(sprout(), Options(), patience=1)


@cache
def _search_of_whole_game():
    return new_whole_game().dump().partition(b"\n")[2]


def _whole_game_with(**changes):
    return lambda: forgery.merged(new_whole_game().dump().partition(b"\n")[0], **changes)


_LEGS = [{"level": "1-1", "buttons": ""}]


@parser(
    _whole_game_with(legs=_LEGS, clear="gICA"),
    _whole_game_with(failures={"0": 1}, furthest=_LEGS * 2, obstacle="a"),
)
def saved_whole_game(data):
    """The JSON before the search of the present level."""
    (whole := new_whole_game()).restore(data.replace(b"\n", b" ") + b"\n" + _search_of_whole_game())
    with (
        patch("fctui.nes.search.whole_game._SLICE", 1),
        patch("fctui.nes.search.whole_game._MAX_PAUSE_FRAMES", 8),
    ):
        whole.run(1)
    with suppress(FctuiError):  # its route does not reach the ending that it claims
        whole.route(), whole.obstacle().encode()


def _restart_points():
    with closing(BatchEnv(sprout(), 1, seed=0)) as env:
        env.restart(idle_frames=0)
        env.step(np.ones(1, np.int64))
        (point := env.restart_point(0)).delays = b"\2"
        (curriculum := Curriculum(1, 1, env.random)).hotspots[0].points[1].append(point)
        curriculum.hotspots[0].count(0, 1, 1)
        curriculum.practise(0, point.bookmark.position + 32, 999)
        return pack_curriculum(curriculum, env)


@parser(_restart_points)
def restart_points(data):
    members = {"fctui.json": forgery.card_of("nes"), MEMBER: data}
    checkpoint = open_checkpoint(file_of("a.zip", forgery.zip_of(members)))
    with closing(BatchEnv(sprout(), 4, seed=0)) as env:
        restore_curriculum(curriculum := Curriculum(1, 1, env.random), env, checkpoint)
        env.restart()
        restarter = Restarter(env, curriculum)
        for _ in range(2):
            restarter.restart(np.ones(4, bool))
            env.step(np.ones(4, np.int64))
            restarter.save_points(np.zeros(4, bool))
        env.recording(0), pack_curriculum(curriculum, env)


@parser(RUNS / "xiangqi" / "run_config.json")
def run_config(data):
    file_of(copy_of("xiangqi") / "run_config.json", data)
    _export_all()
    files.command_of(Run(copy_of("xiangqi"))).encode()


def _cache_file():
    Path("cache").mkdir(exist_ok=True)
    usual, history.CACHED_FROM = history.CACHED_FROM, 1
    try:
        (kept := history.History(RUNS / "nes" / "episode_log.jsonl", cache=Path("cache/history"))).update()
        kept.keep(32)
    finally:
        history.CACHED_FROM = usual
    return Path("cache/history").read_bytes()


@parser(_cache_file)
def history_cache(data):
    cache = file_of("cache/history", data)
    (read := history.History(RUNS / "nes" / "episode_log.jsonl", cache=cache)).update()
    assert all(spot.failure_rate for spot in read.window(32).hotspots)
    for column in ("max_pos", "reward", "success"):
        read.curve(column, 4)
    read.heat("1-1", 32, 2), read.ended_in("1-1", 0, 999, 5), read.latest(3)


@parser(msgspec.msgpack.encode(level_map.LevelMap(level_map._PNG_START + b"\0\0\0\x09" * 2, 0, 99)))
def map_cache(data):
    file_of(level_map._cache_file(run := Run(Path("run")), "1-1"), data)
    if found := level_map.cached_map(run, "1-1"):
        map_figure.decoded(found)


@parser("1,000", "2.5k", "5m", "84x84", "yes", "gray_ram", "-1e-3", '[1, "a"]', '{"death": 2}')
def setting_value(data):
    value = text_of(data)
    with suppress(ValueError, RecursionError):
        value = msgspec.json.decode(data)
    fields = trainer_named("nes").fields
    for name in ("seed", "gamma", "resize", "rnd", "observation_type", "reward_weights"):
        with suppress(InputError):
            msgspec.json.encode(fields[name].arguments(fields[name].parse(value)))


def _read_config(trainer, name, data):
    values, _ = read_config(trainer_named(trainer), file_of(name, data))
    msgspec.json.encode(values)


@parser('rom = "a.nes"\nresize = [84, 84]\ngamma = 0.9\nrnd = true\n[reward_weights]\ndeath = 2\n')
def toml_config(data):
    _read_config("nes", "a.toml", data)


@parser('rom: "a.nes"\nresize: [84, 84]\ngamma: 0.9\nlevel: ~\nreward_weights: {death: 2}\n')
def yaml_config(data):
    _read_config("nes", "a.yaml", data)


@parser(RUNS.parents[1] / "toolkit-run" / "run_config.json", '{"gamma": 0.9, "rom": "C:\\\\a.nes"}')
def json_config(data):
    _read_config("nes", "a.json", data)


@parser(
    """from easydict import EasyDict
n, steps = 4, int(1e6)
a = dict(env=dict(collector_env_num=n * 2), policy={"model": dict(observation_shape=(57, 10, 9)),
    "multi_gpu": True, "batch_size": max(n, 64) if n > 2 and not steps else 2 ** 5}, exp_name=f"r{n:03}")
a["policy"]["learning_rate"] = round(3e-4, 5)
main_config = EasyDict(a)
main_config.policy.td_steps = -n // -1
create_config = dict(env_manager=dict(type="base"), policy=dict(type="muzero"), **{"x": [1]})
if __name__ == "__main__":
    train([main_config])
"""
)
def lightzero_config(data):
    _read_config("xiangqi", "a.py", data)


COMPETEVO = """env_name: "run-to-goal-ant-v0"
max_epoch_num: 7
min_batch_size: 1000
policy_specs: {htype: "relu", control_mlp: {hdims: [2]}}
"""


@parser(COMPETEVO, COMPETEVO + 'bodies: "evo-ant"\nrobot: {body_params: {offset: {lb: [-1, -1]}}}\n')
def competevo_config(data):
    _read_config("morph", "a.yml", data)


def _competevo_policy():
    from fctui.morph.agents.agent import observation_shape
    from fctui.morph.world.specs import Creature

    (inputs,) = observation_shape(Creature(species="ant", solo=True))
    shapes = {"norm.n": (), "norm.mean": (inputs,), "norm.std": (inputs,), "action_log_std": (1, 8)}
    shapes |= {"mlp.0.weight": (2, inputs), "mlp.0.bias": (2,)}
    shapes |= {"action_mean.weight": (8, 2), "action_mean.bias": (8,)}
    return forgery.competevo_pickle({f"control_{k}": forgery.pickled_tensor(v) for k, v in shapes.items()})


@parser(_competevo_policy, needs=HAS_MUJOCO)
def competevo_pickle(data):
    from fctui.morph.locate import checkpoint_at

    file_of("theirs/config.yml", COMPETEVO.encode())
    with np.errstate(all="ignore"):
        checkpoint_at(file_of("theirs/best.p", data))


@parser(
    'seeds = 2\ntime_limit = "5m"\npreset = "demo"\n[settings]\nseed = 3\n'
    '[grid]\ngamma = [0.9, 0.99]\nalgo = "ppo|a2c"\n',
    'trials = 4\nvary = "n-steps=8..64"\n[search]\ngamma = {low = 0.1, high = 0.99, log = true}\n'
    "[start]\ngamma = 0.5\nn_steps = 8\n",
)
def sweep_file(data):
    spec = read_spec(read_table(file_of("a.toml", data)))
    msgspec.json.encode([spec, spec.to_check()])


def sweep_record_of(table):
    spec = read_spec(table)
    trials = [
        Trial(number=n, values=values, state="done", score=n) for n, values in enumerate(spec.grid(), 1)
    ]
    return msgspec.json.encode(Record(spec=spec, created=0, state="stopped", trials=trials))


@parser(lambda: sweep_record_of({"search": {"gamma": "0.1..0.9", "algo": ["ppo", "a2c"]}}))
def sweep_record(data):
    file_of((sweep := Sweep(Path("runs").absolute(), "a")).file, data)
    record = sweep.read()
    for each in ranking.influences(record, ranking.ranked_trials(sweep, record)):
        assert each.setting in record.spec.varied


@parser(
    'theme = "dark"\n[keys]\nrun.stop = "x"\n[queue]\ncores = 2\n'
    '[clusters]\nlab = "head"\n[alerts]\nbell = true'
)
def users_config(data):
    file_of(user_config_file(), data)
    user_config()


@parser(START, "3k5/9/9/9/9/9/9/9/r8/4K4 w - - 0 1", "4k4/4a4/9/2P6/2P6/2P6/9/4E4/9/3K1H3 b 7 30")
def fen(data):
    game = Game(text_of(data))
    assert Game(game.fen).fen == game.fen and board_svg(game) and game.count_positions(2) >= 0
    for move in game.legal_moves()[:4]:
        for notation in NOTATIONS:
            with suppress(InputError):  # two pieces can share a spelling
                assert read_move(game, write_move(game, move, notation)) == move


@parser("h2e2", "H2-E2", "C2=5", "炮二平五", "前兵进一", "P+=4")
def move(data):
    for start in (START, "4k4/4a4/9/2P6/2P6/2P6/9/4E4/9/3K1H3 w"):
        with suppress(InputError):
            assert read_move(game := Game(start), text_of(data)) in game.legal_moves()


PGN = '[Red "甲"]\n[Result "1-0"]\n\n1. 炮二平五 {a} 马8进7 (h7e7) 2. H2+3 $1 i9h9!;b\n1-0\n1. b0c2 *\n'


@parser(PGN, PGN.encode("gbk"), '[FEN "3k5/9/9/9/9/9/9/9/r8/4K4 w - - 0 1"]\n1. e0f0 *')
def pgn(data):
    record = read_pgn(file_of("a.pgn", data))
    assert read_pgn(file_of("b.pgn", write_pgn([record], "iccs").encode())).plies == record.plies


@parser(
    "uci\nsetoption name Simulations value 4\nposition startpos moves h2e2\ngo nodes 2\nd\nisready\nquit",
    f"ucci\nposition fen {START}\ngo time 0 increment 0 movestogo 2\nstop\ngo movetime 0",
    "e0f0",
)
def uci_lines(data):
    def choose(games, moves=()):
        return plain_notes(games[0].legal_moves()[:1])

    with redirect_stdout(io.StringIO()):
        agent = SimpleNamespace(settings=build(XiangqiSettings, {}), name="a", choose=choose)
        MctsEngine(agent).serve(text_of(data).split("\n"))


@parser(lambda: forgery.first_recording("nes"))
def nes_recording(data):
    forgery.put_recording(copy_of("nes"), data)
    watch("nes", episode=1).seeker.episode.env.close()
    with suppress(InputError):
        trace_route(file_of("a.play", data), game_of_run(Run(copy_of("nes")).config(), threads=1))


def route_with(**changes):
    """A route of 8 steps, with a way to its start, resets, a write and delays."""
    start = routes.start_with(find_start(sprout(), "1-1"), np.zeros(3, np.uint8))
    start = msgspec.structs.replace(start, resets=(1, 30), later_writes=((9, 700, 1),))
    route = routes.unplayed_route(sprout(), "1-1", start, np.arange(128, 136), 4, whole_game=False)
    route = msgspec.structs.replace(route, delays=pack_inputs(np.arange(8, dtype=np.uint8) % 5))
    return msgspec.json.encode(msgspec.structs.replace(route, **changes))


def _show(path):
    (shown := ShownRoute.of_file(path, {})).result()
    with closing((episode := shown.episode()).env):
        episode.play_to(9)
    for visit in shown.played.visits:
        routes.level_route(shown.route, visit).check()
    return shown.route


@parser(route_with, lambda: route_with(level="", whole_game=True, start=Start(resets=(5,))))
def route(data):
    played = _show(file_of("a.play", data))
    if not played.start.writes:
        movie_text(movie_of(played, sprout()))


_MD5 = rom_md5(load_rom(None)).hex()
_MOVIE_HEADER = f"version 3\npalFlag 1\nromChecksum 0x{_MD5}\nport0 1\nport1 1\nlength 2\n"


@parser(
    f"{_MOVIE_HEADER}|0|R......A|........||\n|1|........|........||\n",
    f"{_MOVIE_HEADER}binary 1\n|\0\1\0\1\2\0",
    lambda: forgery.zip_of({"a.fm2": f"{_MOVIE_HEADER}|2|R......A|||\n|0|........|||\n".encode()}),
)
def fceux_movie(data):
    movie = read_movie(file_of("a.fm2", data))
    assert read_movie(file_of("b.fm2", movie_text(movie).encode())).buttons.tolist() == movie.buttons.tolist()
    with patch("fctui.nes.movies.conversion._RUN_ON_SECONDS", 0):
        _show(Path("a.fm2"))


@parser(lambda: forgery.first_recording("xiangqi"))
def xiangqi_recording(data):
    forgery.put_recording(copy_of("xiangqi"), data)
    watch("xiangqi", episode=1).export(Path("a.pgn").absolute(), 0)


def _short_bout():
    poses = base64.b64decode(json.loads(bout := forgery.first_recording("morph"))["poses"])
    return forgery.merged(bout, poses=base64.b64encode(poses[:120]).decode())


@parser(_short_bout, needs=HAS_MUJOCO)
def morph_recording(data):
    forgery.put_recording(copy_of("morph"), data)
    watch("morph", episode=1)


@parser(lambda: forgery.card_of("nes"))
def nes_card(data):
    path = file_of("a.zip", forgery.zip_of({"fctui.json": data}))
    trainer_named("nes").prepare({"init_from": str(path)}, None)


def _sb3_data():
    table = json.loads(forgery.members_of((RUNS / "nes" / BEST["nes"]).read_bytes())["data"])
    return re.sub(r'(":serialized:": ")[^"]*', r"\1", json.dumps(table)).encode()


@parser(_sb3_data)
def sb3_data(data):
    open_checkpoint(file_of("a.zip", forgery.zip_of({"data": data}))).game({"rom": "sprout"})


@parser(lambda: forgery.zip_of({"fctui.json": forgery.card_of("nes"), "a": b"a"}, zipfile.ZIP_DEFLATED))
def nes_zip(data):
    open_checkpoint(file_of("a.zip", data))


@cache
def _weights_file():
    members = forgery.members_of(forgery.members_of((RUNS / "nes" / BEST["nes"]).read_bytes())["policy.pth"])
    return members, next(name for name in members if name.endswith(".pkl"))


@parser(
    lambda: _weights_file()[0][_weights_file()[1]],
    lambda: json.dumps(json.loads(forgery.card_of("nes"))["blueprint"]).encode(),
)
def nes_network(data):
    """A blueprint, or the pickle that lists the tensors."""
    from fctui.nes.learn.networks.policies import load_policy

    card, parts = forgery.card_of("nes"), {}
    if data.startswith(b"{"):
        card = forgery.merged(card, blueprint={}).replace(
            b'"blueprint": ', b'"blueprint": %s, "was": ' % data
        )
    else:
        members, index = _weights_file()
        parts = {"policy.pth": forgery.zip_of(members | {index: data})}
    checkpoint = open_checkpoint(file_of("a.zip", forgery.checkpoint_with("nes", card, parts)))
    with closing(BatchEnv(checkpoint.game({"threads": 1}), 1)) as env:
        load_policy(checkpoint, env)


def _teachers_card():
    card = json.loads(forgery.card_of("nes"))
    names = ("observation_type", "action_set", "algo", "plugin", "timing", "frame_skip", "frame_stack")
    return json.dumps(card | {"settings": {name: card["settings"][name] for name in names}}).encode()


@cache
def _student():
    values = {"observation_type": "tiles_level", "policy_preset": "mlp_large", "timing": "ntsc", "threads": 1}
    return set_up(build(Settings, values | {"frame_stack": 2}))


@parser(_teachers_card)
def teacher(data):
    """The card of a run's copy of a teacher, which a resume reads."""
    import torch

    from fctui.nes.learn.distillation import Teachers

    file_of(copy_name("1-1"), forgery.checkpoint_with("nes", data))
    with closing(BatchEnv(game := _student(), 1)) as env:
        teachers = Teachers(stored_teachers(Path(), game.levels), game, env.starts)
        env.restart()
        teachers.label(torch.from_numpy(*env.observer.parts.values()).float())


def _with_arrays(data, trainer, arrays):
    """Pack a card, and arrays that the lines after it change: each has a name, an index and a number."""
    card, *changes = text_of(data).split("\n")
    arrays = {name: array.copy() for name, array in arrays.items()}
    for change in changes:
        with suppress(ValueError, LookupError, OverflowError), np.errstate(all="ignore"):
            name, index, number = change.split()
            arrays[name].flat[int(index)] = float(number.strip('"'))
    return file_of("a.safetensors", forgery.pack_arrays(arrays, **{trainer: msgspec.Raw(card.encode())}))


def xiangqi_card_with(**settings):
    return json.dumps({"format": 1, "settings": settings, "timesteps": 9, "updates": 1}).encode()


def _move_once(path, **options):
    with suppress(DivergedError):  # its weights overflow
        notes = open_agent(Checkpoint.open(path), options).choose([Game(START)])
        assert notes["move"][0] in Game(START).legal_moves()


_NNUE = NnueSettings(width=16)


def _learn_once(learner):
    learner.update(_NNUE, 9, 1)
    learner.network()


@parser(xiangqi_card_with(width=16, nodes=9, seed=1) + b"\naverage 20 0.5\nsecond_moments 9 1\nweights -1 2")
def nnue_checkpoint(data):
    _move_once(path := _with_arrays(data, NNUE, Learner(_NNUE).arrays()), nodes=9)
    settings = trainer_named(NNUE).prepare({"init_from": str(path)}, None).settings
    learner = Learner(build(NnueSettings, settings), Checkpoint.open(path))
    learner.buffer.extend(np.ones((1, 90), np.uint8), np.ones(1, np.float32))
    _learn_once(learner)


@parser(save({"boards": np.eye(2, 90, dtype=np.uint8), "targets": np.ones(2, np.float32)}))
def nnue_buffer(data):
    """A safetensors file, which is given the right checksum."""
    with suppress(SafetensorError, KeyError):
        data = forgery.pack_arrays(load(data))
    (learner := Learner(_NNUE)).buffer.restore(file_of("a.safetensors", data))
    if len(learner.buffer):
        _learn_once(learner)


_GRAPH = {"model_type": "graph", "mode": "muzero", "num_channels": 4, "num_res_blocks": 1, "tree_width": 4}


@cache
def _graph_weights():
    from fctui.xiangqi.mcts.agent import make_network

    weights = make_network(build(XiangqiSettings, _GRAPH)).state_dict()
    return {f"network/{name}": tensor.numpy() for name, tensor in weights.items()}


@parser(
    xiangqi_card_with(**_GRAPH, illegal_moves_lose=True, search="gumbel", max_num_considered_actions=2)
    + b"\nnetwork/pieces 0 0.5\nnetwork/dynamics.2.bias 1 2"
)
def graph_network(data):
    _move_once(_with_arrays(data, "xiangqi", _graph_weights()), num_simulations=2)


@parser(lambda: forgery.card_of("xiangqi"))
def xiangqi_card(data):
    path = file_of(copy_of("xiangqi") / BEST["xiangqi"], forgery.checkpoint_with("xiangqi", data))
    trainer_named("xiangqi").prepare({"init_from": str(path)}, None)


@parser(lambda: forgery.card_of("morph"), needs=HAS_MUJOCO)
def morph_card(data):
    from fctui.morph.matches.setup import Options, Pick, set_up_game

    path = file_of(copy_of("morph") / BEST["morph"], forgery.checkpoint_with("morph", data))
    set_up_game([Pick(str(path))], Options(threads=1))
    trainer_named("morph").prepare({"init_from": str(path)}, None)


_WRESTLERS = {"env_name": "robo-sumo-ants-v0", "observation": "rival-legs", "physics": "fast"}
_MORPH_SETTINGS = [
    _WRESTLERS | {"bodies": "ant,ant", "symmetric_nets": True, "policy_net": "2"},
    _WRESTLERS | {"bodies": "dev-ant,dev-ant", "equal_legs": True, "frozen_design_agent1": "default"},
    {"env_name": "run-to-goal-ant-v0", "bodies": "evo-ant", "frozen_design_agent0": "default"},
]


@cache
def new_creatures(number):
    """The card and the arrays of untrained agents."""
    from fctui.morph.checkpoints.format import Card, Member
    from fctui.morph.initial_agents import new_agents
    from fctui.morph.learn.mirror import mirrored_weights
    from fctui.morph.scene_setup import scene_of
    from fctui.morph.settings import Settings

    settings = build(Settings, values := _MORPH_SETTINGS[number])
    agents, arrays = new_agents(settings, None).agents, {}
    for index, agent in enumerate(agents):
        if settings.symmetric_nets:
            mirrored = mirrored_weights(agent.heads["control"], agent.creature, agent.weights)
            agent.weights |= {name: array + agent.weights[name] for name, array in mirrored.items()}
        arrays |= {f"agent{index}/{name}": array for name, array in agent.weights.items()}
    members = [Member(creature=agent.creature, spec=agent.spec) for agent in agents]
    return msgspec.json.encode(Card(settings=values, scene=scene_of(settings), members=members)), arrays


@parser(
    lambda: b"0" + new_creatures(0)[0] + b"\nagent0/control.std 3 1",
    lambda: b"1" + new_creatures(1)[0] + b"\nagent1/frozen_design 1 0.5\nagent0/design.std 1 1",
    lambda: b"2" + new_creatures(2)[0] + b"\nagent0/frozen_design 11 1\nagent0/frozen_design 6 0.5",
    needs=HAS_MUJOCO,
)
def morph_agents(data):
    """Symmetric networks, equal legs or a frozen design, as the first byte says."""
    from fctui.morph.matches.setup import Options, Pick, set_up_game

    path = _with_arrays(data[1:], "morph", new_creatures(sum(data[:1]) % len(_MORPH_SETTINGS))[1])
    runner, agents, _ = set_up_game([Pick(str(path))], Options(threads=1))
    with np.errstate(all="ignore"):
        replace(runner, go_on=iter([True, True, False]).__next__).play(agents, 1)
    trainer_named("morph").prepare({"init_from": str(path)}, None)


@parser(lambda: forgery.pack_arrays({"a": np.ones((2, 3), np.float32), "b": np.zeros(0, np.int8)}, card=1))
def tensor_file(data):
    forgery.read_arrays(file_of("a.safetensors", data))
