"""Observations, rewards and episode ends are those of commit 73a5774, to the bit.

The stored hashes are what `digest` gave with that commit. Never change one: new behaviour gets a new name.
"""

import hashlib
from importlib.resources import files

import gymnasium
import numpy as np
import pytest

import fctui.nes  # noqa: F401

SPROUT = (files("fctui.nes.games") / "sprout.toml").read_text().partition("[search]")[0]
OWN_PARTS = """
[rewards]
points = "change(score) / 7 + change(y) // 3 % 5"
speed = "signed(ram[0x17]) / ram[0x19]"
"""
# Values that change at will, for what random play seldom meets: power-ups, pipes, long stalls and clears.
ODD_GAME = """
name = "Odd"
actions = "platformer"
[values]
walked = "word(ram[0x14:0x16])"
timer = "digits(ram[0x20:0x23])"
x = "max(walked, 90) * 7 % 1700"
y = "ram[0x16]"
scene = "walked // 130 % 2"
score = "timer % 5 * 30"
power = "y // 60"
playing = "y % 16 != 3"
clear = "walked > 420"
[start]
title = "ram[0x10] == 0"
ready = "ram[0x10] == 1"
"""

RELEASED = {
    "mario progress": "b6901f3995b8",
    "mario smb_progress": "14d48ed3dd1f",
    "mario smb_dense": "7a302b1aadcc",
    "sprout progress": "cf9100eba914",
    "sprout smb_progress": "37bad321e0b2",
    "sprout smb_dense": "7cbfe56a83f3",
    "sprout none": "1d9962b11b2b",
    "alone smb_progress": "9086b5117e05",
    "own left": "ecc6cc43a0c7",
    "own down": "2d0e570625da",
    "own score": "6a3b4c8cd1b0",
    "own time": "17a82f174fea",
    "own reward": "4f02121ac39f",
    "own novelty": "598d10ede6d4",
    "odd smb_progress": "c87343036e14",
    "odd smb_dense": "e74e4da78022",
}


def digest(consoles=12, steps=350, **settings):
    """Hash seeded play. It mostly runs right and jumps; a quarter of the consoles wander, and get stuck."""
    envs = gymnasium.make_vec(
        "fctui/Nes-v0",
        consoles,
        timing="ntsc",
        threads=2,
        stagnation_frames=520,
        max_episode_steps=300,
        **settings,
    )
    total, random = hashlib.sha1(envs.reset(seed=1)[0].tobytes()), np.random.RandomState(1)
    wanders = np.arange(consoles) % 4 == 3
    actions = np.zeros(consoles, int)
    for _ in range(steps):
        forward, anything = random.choice([3, 4], consoles), random.choice([0, 0, 1, 5, 6], consoles)
        actions = np.where(random.rand(consoles) < 0.25, np.where(wanders, anything, forward), actions)
        *arrays, info = envs.step(actions)
        for array in arrays:
            total.update(array.tobytes())
        for key in ("mario_x", "score", "backtrack_hits", "stagnation_idle_frames", "stagnation_reason"):
            total.update(repr(info["metrics"][key].tolist()).encode())
    envs.close()
    return total.hexdigest()[:12]


def settings_of(case, mario, folder):
    game, variant = case.split()
    if game == "mario":
        return {"rom": mario, "level": "1-1,1-2,1-3,1-4,2-2,4-1", "reward_profile": variant}
    if game == "sprout":
        return {"level": "all", "reward_profile": variant}
    if game == "alone":  # NumPy sums the terms of one console in another order
        return {"consoles": 1, "reward_profile": variant, "frame_stack": 3, "reward_weights": "time=0.3"}
    if game == "odd":
        (path := folder / "odd.toml").write_text(ODD_GAME)
        return {"game": str(path), "reward_profile": variant, "frame_skip": 1, "stagnation_progress": 9}
    profile = SPROUT.replace("top = 32", "top = 32\ncells = [[0x17, -40, 41], [0x16, 3, 200]]") + OWN_PARTS
    (path := folder / "mine.toml").write_text(f'progress = "{variant}"\nprogress_scale = 0.7\n{profile}')
    return {"game": str(path), "consoles": 4, "steps": 200}


@pytest.mark.parametrize("case", RELEASED)
def test_play_gives_the_released_values(case, mario, tmp_path):
    assert digest(**settings_of(case, mario, tmp_path)) == RELEASED[case]
