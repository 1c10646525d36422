"""Imports every NES integration of stable-retro, and checks the variables against its own reader.

python -m benchmarks.nes.games_retro RETRO_PYTHON

RETRO_PYTHON is the interpreter of a virtual environment that has stable-retro.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.commands import fctui, print_table
from fctui.nes.games.catalogue import profile_named
from fctui.nes.games.retro import find_integrations, our_name
from fctui.nes.roms.ines import BUILT_IN_ROM

_WHERE = "import stable_retro.data as data; print(data.path())"
_READ = """
import json, sys
import stable_retro
rom, ram, files = json.load(sys.stdin)
emulator, read = stable_retro.RetroEmulator(rom), {}
for file in files:
    data = stable_retro.data.GameData()
    emulator.configure_data(data)
    data.load(file, None)
    for address, byte in enumerate(ram):
        data.memory.assign(address, "|u1", byte)
    names = [name for name, at in data.list_variables().items() if at["address"] < len(ram)]
    read[file] = {name: data.lookup_value(name) for name in names}
json.dump(read, sys.stdout)
"""


def main() -> None:
    python = sys.argv[1]
    root = Path(subprocess.check_output([python, "-c", _WHERE], text=True).strip())
    with tempfile.TemporaryDirectory() as folder:
        answer = fctui(Path(folder), "profile", "import", root, "--output", folder).answer
        profiles = {entry["name"]: profile_named(entry["path"]) for entry in answer["imported"]}
    folders = [folder for folder in find_integrations(root) if folder.name in profiles]
    counts = Counter({"imported": len(profiles)})
    counts.update(f"refused: {entry['reason']}" for entry in answer["refused"])
    counts.update(f"imported without {kind}" for entry in answer["imported"] for kind in entry["left_out"])

    ram = np.random.default_rng(0).integers(0, 256, (1, 2048), np.uint8)
    request = json.dumps(
        [str(BUILT_IN_ROM), ram[0].tolist(), [str(folder / "data.json") for folder in folders]]
    )
    theirs = json.loads(subprocess.check_output([python, "-c", _READ], input=request, text=True))
    for folder in folders:
        profile = profiles[folder.name]
        for name, value in theirs[str(folder / "data.json")].items():
            if our_name(name) in profile.file.values:
                same = profile.read(ram)[our_name(name)][0] == value
                counts["variables that read alike" if same else f"{name} of {folder.name} differs"] += 1
    print_table(("Integrations", "Count"), counts.items())


if __name__ == "__main__":
    main()
