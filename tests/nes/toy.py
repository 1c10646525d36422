"""Tiny games in NumPy behind the back end's interface, so that a test can say exactly what happens."""

import numpy as np

from fctui.core.trainers.settings import build
from fctui.nes.emulators import BACK_ENDS
from fctui.nes.emulators.consoles import Consoles
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.run_checks import prepare_run
from fctui.nes.settings import Settings

X, X_HIGH, SCENE, SCORE, POWER, DEAD, CLEAR, STAGE, HIDDEN, TIMER = range(10)
PROFILE = """
name = "Toy"
actions = "platformer"
[values]
x = "word(ram[0:2])"
scene = "ram[2]"
score = "ram[3]"
power = "ram[4]"
death = "ram[5] == 1"
clear = "ram[6] == 1"
stage = "ram[7]"
timer = "ram[9]"
"""


def toy_game(monkeypatch, folder, rule=lambda ram, buttons: None, begin=lambda ram: None, **settings):
    """`rule(ram, buttons)` plays one step on every console, and `begin(ram)` sets one console up."""

    class ToyConsoles(Consoles):
        name, has_pal, version = "nes-py", False, "toy"
        screen = observe_into = peek = None
        obstacle = staticmethod(lambda rom: None)

        def __init__(self, rom, count, *_):
            self.count, self.ram, self.jammed = (
                count,
                np.zeros((count, 2048), np.uint8),
                np.zeros(count, bool),
            )
            self.memory = self.ram

        def step(self, buttons, frames, draw):
            rule(self.ram, buttons)

        def restart(self, which, start, idle_frames, draw):
            for index in np.flatnonzero(which):
                self.ram[index] = 0
                begin(self.ram[index])

    monkeypatch.setitem(BACK_ENDS, "nes-py", ToyConsoles)
    (profile := folder / "toy.toml").write_text(PROFILE)
    values = {"emulator": "nes-py", "game": str(profile), "threads": 1} | settings
    return set_up(build(Settings, prepare_run(values, None).settings))


class Puppet:
    """One console whose RAM the test writes."""

    def __init__(self, monkeypatch, folder, **settings):
        self.env = BatchEnv(toy_game(monkeypatch, folder, **settings), 1)
        self.env.restart()

    def step(self, x=None, **cells):
        ram = self.env.consoles.ram[0]
        if x is not None:
            ram[X_HIGH], ram[X] = divmod(x, 256)
        for name, value in cells.items():
            ram[globals()[name.upper()]] = value
        return self.env.step(np.zeros(1, int)).rewards.item()

    def steps_until_the_end(self, **cells):
        for count in range(1, 5000):
            self.step(**{name: value(count) for name, value in cells.items()})
            if self.env.outcome(0):
                return count
        raise AssertionError("the episode never ended")
