"""A file past each limit of docs/using/safety.md. As a program, it tries them all under a memory cap."""

import base64
import bz2
import gzip
import io
import json
import pickle
import resource
import shutil
import struct
import sys
import zipfile
import zlib
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import msgspec
import numpy as np
import psutil

from fctui.cli import main
from fctui.core.base.errors import InputError
from fctui.nes.emulators.consoles import Start
from fctui.nes.recordings import pack_inputs
from fctui.nes.roms.ines import load_rom
from fctui.nes.search.explorer import Options
from fctui.nes.search.levels import LevelSearch
from fctui.nes.search.storage import restore_search
from fctui.xiangqi.nnue.learner import PositionBuffer
from tests.untrusted import forgery, parsers
from tests.untrusted.forgery import RUNS, merged, zip_of
from tests.untrusted.parsers import file_of

ROOM = 400 << 20
"""Beyond what the libraries take."""
MIB = 1 << 20


def sparse(name, size, start=b""):
    with (path := file_of(name, start)).open("r+b") as file:
        file.truncate(size)
    return path


def claiming(archive, size, method=None):
    """A zip whose last member claims another unpacked size, and perhaps a method that it was packed by."""
    data, at = bytearray(archive), archive.rindex(b"PK\x01\x02")
    struct.pack_into("<I", data, at + 24, size)
    if method:
        struct.pack_into("<H", data, at + 10, method)
    return bytes(data)


def deflated_gibibyte():
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * 1024


def crowded_zip():
    entry = b"PK\x01\x02" + bytes(42)
    path = sparse("a.zip", 46 * 4_000_000, b"PK\x03\x04" + entry * 6000)
    with path.open("ab") as file:
        file.write(struct.pack("<4s4H2IH", b"PK\x05\x06", 0, 0, 1, 1, 46 * 4_000_000 - 4, 4, 0))
    return path


def run_of(trainer):
    shutil.rmtree("runs", ignore_errors=True)
    return shutil.copytree(RUNS / trainer, Path("runs/theirs"))


def config(name, text, *trainer):
    return *trainer, "train", "--config", file_of(name, text.encode())


def profile(text):
    return "train", "--game", file_of("p.toml", f'name = "a"\nprogress = "time"\n{text}'.encode())


def model(data):
    return "eval", "--model", file_of("a.zip", data), "--threads", 1, "--episodes", 1


def network(**blueprint):
    return model(forgery.checkpoint_with("nes", merged(forgery.card_of("nes"), blueprint=blueprint)))


def weights(members):
    return model(forgery.checkpoint_with("nes", forgery.card_of("nes"), {"policy.pth": members}))


def one_number_as_a_huge_tensor():
    import torch

    torch.save({"a": torch.zeros(1).expand(1 << 20, 1 << 12)}, file := io.BytesIO())
    return file.getvalue()


def tensors(trainer, **card):
    return file_of(
        "a.safetensors", forgery.checkpoint_with(trainer, merged(forgery.card_of(trainer), **card))
    )


def creature(**changes):
    member = json.loads(forgery.card_of("morph"))["members"][0]
    return (
        "morph",
        "display",
        tensors("morph", members=[json.loads(merged(json.dumps(member), **changes))]),
        "--json",
    )


def recording(trainer, **changes):
    forgery.put_recording(run_of(trainer), merged(forgery.first_recording(trainer), **changes))
    return "runs", "clip", "theirs", "a.svg" if trainer == "xiangqi" else "a.gif", "--episode", 1


def in_run(name, data, *verb):
    (run_of("xiangqi") / name).write_bytes(data)
    return "runs", *(verb or ("show", "theirs"))


def their_search(results):
    shutil.rmtree("runs", ignore_errors=True)
    stored = {"format": 1, "id": "a", "trainer": "nes-solve", "settings": {}}
    stored["facts"] = {"rom_sha1": load_rom(None).sha1}
    file_of("runs/theirs/run_config.json", json.dumps(stored).encode())
    file_of("runs/theirs/search.json", results)
    return "solve", "--name", "theirs"


def movie(text):
    return "replay", file_of("a.fm2", b"version 3\n" + text)


def route(**changes):
    return "replay", file_of("a.play", parsers.route_with(**changes)), "--json"


def steps(count):
    return pack_inputs(np.zeros(count, np.uint8))


def xiangqi_network(trainer, **settings):
    card = msgspec.Raw(parsers.xiangqi_card_with(**settings))
    return "xiangqi", "eval", file_of("a.safetensors", forgery.pack_arrays({}, **{trainer: card}))


def their_teacher(make):
    """A fork of a student takes the copies of the teachers that are in its folder."""
    folder, settings = run_of("nes"), {"teachers": "/a/c", "observation_type": "tiles_level"}
    card = merged(forgery.card_of("nes"), settings=settings)
    make(folder / "teachers" / "1-1.zip")
    return "train", "--init-from", file_of(folder / "a.zip", forgery.checkpoint_with("nes", card))


def their_archive(data):
    """With a budget that lets it unpack to more than there is room for."""
    restore_search(LevelSearch(parsers.sprout(), "1-1", Options(memory_mb=200)), data)


def list_in_archive(name, item, count):
    start = b"\x81" + msgspec.msgpack.encode(name) + b"\xdd" + count.to_bytes(4, "big")
    their_archive(zlib.compress(start + msgspec.msgpack.encode(item) * count, 1))


def their_whole_game(legs):
    leg = json.dumps({"level": "", "buttons": ""})
    parsers.new_whole_game().restore(
        f'{{"rom_sha1": "{load_rom(None).sha1}", "legs": [{",".join([leg] * legs)}]}}\n'.encode()
    )


def their_pickle(data):
    file_of("theirs/config.yml", parsers.COMPETEVO.encode())
    return "morph", "display", file_of("theirs/best.p", data), "--json"


def integration(actions):
    file_of("Game-Nes/data.json", b"{}")
    return "profile", "import", file_of("Game-Nes/scenario.json", json.dumps({"actions": actions}).encode())


def as_base64(data):
    return base64.b64encode(data).decode()


def shared_lists():
    levels = "".join(f"a{n + 1} = [a{n}] + [a{n}]\n" for n in range(11))
    return f"a0 = [0]\n{levels}a = dict(policy=dict(x=a11))\na0[0] = '{'a' * 19_000}'"


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
EVO = {"species": "ant", "kind": "evo", "growth": {"steps": 16, "max_depth": 16, "max_children": 16}}
GRAPH = {"widths": [2], "graph": [2]}
CSV = ("export", "theirs", "--what", "metrics", "-o", "-")

# By the first cell of their row. The refusal must quote the second, unless a case says what else.
CASES = {
    "A config, sweep file, profile or Stable Retro file": [
        lambda: ("train", "--config", sparse("a.yaml", 8 << 30)),
        lambda: ("sweep", sparse("a.toml", 8 << 30)),
        lambda: profile("#" * MIB),
        lambda: integration([[["A" * MIB]]]),
    ],
    "Values in a config or profile": [
        lambda: config("a.yaml", "a: [" + "{}," * 80_000 + "]"),
        lambda: config("a.json", '{"a": [' + "0," * 80_000 + "0]}"),
    ],
    "A key of a config": [lambda: config("a.toml", f"[policy.{'a' * 100_000}]\nb = 1", "xiangqi")],
    "A setting's text": [lambda: config("a.toml", f'rom = "{"a" * 100_000}"')],
    "YAML aliases": [(lambda: config("a.yml", ALIASES, "morph"), "YAML alias")],
    "Nesting": [
        lambda: config("a.toml", "a." * 100_000 + "a = 1"),
        lambda: config("a.toml", "a = " + "[" * 100_000),
        lambda: config("a.yaml", "[" * 100_000),
        lambda: config("a.json", "[" * 100_000),
        lambda: config("a.py", "a = {}\n" + "a = dict(policy=a)\n" * 99, "xiangqi"),
        lambda: in_run("run_config.json", b'{"a": ' + b"[" * MIB),
    ],
    "A number": [
        lambda: config("a.toml", "seed = 0x" + "f" * 100_000),
        lambda: in_run("run_config.json", b'{"created": 1e300}'),
    ],
    "A LightZero `.py` config": [lambda: config("a.py", "#" * MIB, "xiangqi")],
    "One of its values": [
        lambda: config("a.py", "a = 'a'\n" + "a += a\n" * 99, "xiangqi"),
        lambda: config("a.py", shared_lists(), "xiangqi"),
    ],
    "All of its values": [
        lambda: config("a.py", f"a = '{'a' * 19_000}'\nb = f'{'{a}' * 50_000}'", "xiangqi")
    ],
    "Runs of a sweep": [
        lambda: ("sweep", file_of("a.toml", b"seeds = 5000\ntrials = 5000\nvary = 'gamma=0..1'"))
    ],
    "A profile's formula": [lambda: profile(f'[values]\nx = "{"1+" * 9999}1"')],
    "All of its formulas": [lambda: profile(f'[values]\nx = "{"(1<" * 60}1{"<1)" * 60}"')],
    "What they compute in a step": [
        lambda: profile("[values]\n" + "".join(f'v{n} = "ram[0:2048] + {n}"\n' for n in range(500)))
    ],
    "Its start-up": [(lambda: profile('[start]\ninputs = [["A", 999999999]]'), "36000 frames")],
    "Its writes to RAM": [lambda: profile(f"[start]\nwrites = [{'[0, 0],' * 2000}]")],
    "An action set": [lambda: integration([[[], ["A"]]] * 60)],
    "A ROM": [
        lambda: ("rom", "info", sparse("a.nes", 8 << 30)),
        lambda: ("rom", "info", file_of("a.gz", gzip.compress(bytes(MIB)) * 1024)),
        lambda: (
            "rom",
            "info",
            file_of("a.zip", claiming(zip_of({"a.nes": deflated_gibibyte()}), 1 << 30, 8)),
        ),
        (
            lambda: (
                "rom",
                "info",
                file_of("a.zip", claiming(zip_of({"a.nes": bz2.compress(bytes(9 * MIB))}), 1 << 30, 12)),
            ),
            "bzip2",
        ),
        lambda: ("rom", "info", file_of("a.zip", zip_of({"a.nes": bytes(9 * MIB)}, zipfile.ZIP_LZMA))),
    ],
    "A ROM's archive": [lambda: ("rom", "info", sparse("a.zip", 8 << 30, b"PK\x03\x04"))],
    "Any zip": [lambda: ("rom", "info", crowded_zip()), lambda: ("eval", "--model", crowded_zip())],
    "A checkpoint, packed or unpacked": [
        lambda: ("eval", "--model", sparse("a.zip", 8 << 30)),
        lambda: model(claiming(zip_of({"a": b""}), 3 << 30)),
        lambda: ("xiangqi", "eval", sparse("a.safetensors", 8 << 30)),
        lambda: their_teacher(lambda path: sparse(path, 8 << 30)),
    ],
    "A zip, or a torch file in it, unpacked past 64 MiB": [
        lambda: model(claiming(zip_of({"a": deflated_gibibyte()}), 1 << 30, 8)),
        lambda: weights(claiming(zip_of({"a/data/0": deflated_gibibyte()}), 1 << 30, 8)),
        (lambda: model(claiming(zip_of({"fctui.json": deflated_gibibyte()}), 9, 8)), "Bad CRC"),
    ],
    "A card, a safetensors header, a route's file, or a run's JSON file": [
        lambda: model(zip_of({"fctui.json": bytes(5 * MIB)}, zipfile.ZIP_DEFLATED)),
        lambda: ("xiangqi", "eval", sparse("a.safetensors", 1 << 30, struct.pack("<Q", 90 * MIB))),
        lambda: ("train", "--restart-points", sparse("a.play", 8 << 30)),
        lambda: in_run("run_config.json", bytes(5 * MIB)),
        lambda: their_search(bytes(5 * MIB)),
    ],
    "SB3's `data`": [lambda: model(claiming(zip_of({"data": bytes(8 * MIB)}), 200 * MIB))],
    "Values in it": [lambda: model(zip_of({"data": b"[" + b"[]," * 8 * MIB}))],
    "The list of a torch file's tensors": [lambda: weights(zip_of({"a/data.pkl": b"]" * 8 * MIB}))],
    "Tensors and networks": [
        (lambda: weights(one_number_as_a_huge_tensor()), "larger than the file"),
        (
            lambda: weights(zip_of({"a/data.pkl": b"cbuiltins\nbytearray\nJ\xff\xff\xff\x7f\x85R."})),
            "more than tensors",
        ),
        (lambda: network(actor=[8192] * 4), "too small for the network"),
        (
            lambda: (
                "xiangqi",
                "eval",
                tensors("xiangqi", settings={"num_channels": 2048, "num_res_blocks": 64}),
            ),
            "too small for the network",
        ),
        (
            lambda: xiangqi_network("xiangqi", model_type="graph", num_channels=2048, num_res_blocks=64),
            "too small for the network",
        ),
        (lambda: xiangqi_network("xiangqi-nnue", width=512), "does not fit"),
        (lambda: creature(brain={"control": {"widths": [2048] * 8}}), "does not fit"),
        (
            lambda: their_pickle(
                forgery.competevo_pickle(
                    {
                        "a": forgery.pickled_tensor((MIB,)) + b"q\x01",
                        **dict.fromkeys(map(str, range(999)), b"h\x01"),
                    }
                )
            ),
            "larger than the file",
        ),
    ],
    "An NES network": [lambda: network(actor=[16384] * 16), (lambda: network(actor=[1 << 40]), "<= 16384")],
    "An AlphaZero or MuZero network": [
        (lambda: xiangqi_network("xiangqi", model_type="graph", num_channels=1 << 40), "--num-channels")
    ],
    "An NNUE": [(lambda: xiangqi_network("xiangqi-nnue", width=1 << 40), "--width")],
    "A morph network's layers": [(lambda: creature(brain={"control": {"widths": [1 << 40]}}), "<= 2048")],
    "An evo body": [
        lambda: creature(creature=EVO, brain=dict.fromkeys(("control", "design", "skeleton"), GRAPH))
    ],
    "A CompetEvo pickle": [lambda: their_pickle(pickle.dumps(None, 3)[:2] + b"N" * 30 * MIB)],
    "An NES recording, or a route of one level": [
        lambda: recording("nes", inputs=as_base64(zlib.compress(b"\xff" * MIB))),
        lambda: route(delays=steps(MIB)),
    ],
    "Its start-up inputs": [lambda: recording("nes", start={"inputs": [[0, 1 << 40]]})],
    "Its start-up writes": [lambda: route(start=Start(writes=((0, 0),) * 100_000))],
    "Any route, its way to its level, or a movie": [
        lambda: movie(b"".join(b"|0|%08d|||\n" % frame for frame in range(1_000_000))),
        lambda: movie(b"\r" * 31 * MIB),
        lambda: movie(b"binary 1\nport0 1\n|" + bytes(30 * MIB)),
        lambda: route(whole_game=True, inputs=steps(500_000), delays=b"", frame_skip=240),
        lambda: ("replay", file_of("a.fm2", b"version 3\n" + b"|0|........|||\n" * 2_000_000)),
        lambda: recording("nes", start={"route": as_base64(zlib.compress(bytes(64 * MIB)))}),
    ],
    "A movie's file, also unpacked": [
        lambda: ("replay", sparse("a.fm2", 8 << 30)),
        lambda: ("replay", file_of("a.fm2.zip", zip_of({"a.fm2": bytes(40 * MIB)}, zipfile.ZIP_DEFLATED))),
    ],
    "Its header": [
        lambda: movie("comment 🎮".encode() + b" aa" * 10 * MIB),
        lambda: movie(b"".join(b"%d a\n" % line for line in range(1_000_000))),
    ],
    "A morph recording": [(lambda: recording("morph", steps=1 << 40), "<= 500")],
    "Its ring": [(lambda: recording("morph", radius=1e30), "<= 100")],
    "A PGN file": [lambda: ("xiangqi", "export", sparse("a.pgn", 8 << 30), "--to", "a.svg")],
    "A xiangqi game": [
        lambda: ("xiangqi", "export", file_of("a.pgn", b"a " * 8 * MIB), "--to", "a.svg"),
        (lambda: recording("xiangqi", plies=as_base64(bytes(600_000))), "length <= 75000"),
    ],
    "A gzip log, past 1 MiB": [lambda: ("analysis", file_of("a.gz", gzip.compress(bytes(MIB)) * 1024))],
    "A CSV export": [
        lambda: in_run(
            "metrics.jsonl", json.dumps({"a" * 400_000: dict.fromkeys(range(30_000), 0)}).encode(), *CSV
        )
    ],
}

# The same for the files that a resume does without. Each case calls the reader, which must raise InputError.
LEFT_OUT = {
    "A search's archive, unpacked": [
        (lambda: their_archive(b"\x78\x9c" + deflated_gibibyte()), "432 MiB for its memory budget")
    ],
    "Its cells": [
        (lambda: list_in_archive("paths", b"ab", 10 * MIB), "<= 4000000"),
        (lambda: list_in_archive("cell_snapshots", b"ab", 10 * MIB), "<= 4000000"),
    ],
    "Its ways through the level": [
        (lambda: list_in_archive("found", (b"", 0, 0, 0, 0, ""), 8 * MIB), "<= 100000")
    ],
    "A whole game's archive": [lambda: their_whole_game(1001)],
    "Its JSON": [lambda: their_whole_game(2_000_000)],
    "A checkpoint's restart points": [lambda: parsers.restart_points(bytes(17 * MIB))],
    "An NNUE's replay buffer": [lambda: PositionBuffer().restore(sparse("a.safetensors", 1 << 30))],
}


def status_of(read):
    try:
        read()
    except InputError as error:
        print(error, file=sys.stderr)
        return error.exit_code
    return 0


def try_all():
    """Prints a line of JSON for each case: its row, the words expected of it, its exit status and message."""
    import fctui.nes.learn.evaluation
    import fctui.xiangqi.evaluation  # noqa: F401 (libraries come before the cap)

    if parsers.HAS_MUJOCO:
        import mujoco  # noqa: F401
    cap = psutil.Process().memory_info().vms + ROOM
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for row, cases in (CASES | LEFT_OUT).items():
        for case in cases:
            make, expected = case if isinstance(case, tuple) else (case, None)
            with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
                code = main([str(word) for word in make()]) if row in CASES else status_of(make)
            print(json.dumps([row, expected, code, said.getvalue()]), flush=True)


if __name__ == "__main__":
    sys.exit(try_all())
