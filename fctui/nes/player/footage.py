"""An episode's frames with their sound, for a video."""

from collections.abc import Iterator

import numpy as np
from PIL.Image import Image, fromarray

from fctui.core.base.video import with_sound
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.player.frame_seeker import FrameSeeker

CLEAR_SECONDS = (1, 10)
"""The least and the most that a video runs on after a clear."""
ENDING_SECONDS = 15
"""How long it runs on after the game's ending."""


def footage(seeker: FrameSeeker, first: int, last: int | None) -> Iterator[Image]:
    """Yield the frames from `first` to `last`, or to the episode's end and through a clear's celebration."""
    console = seeker.console
    frames = seeker.frames(first, last) if last is not None else _running_on(seeker, first)
    if not isinstance(console, NativeConsoles):
        yield from map(fromarray, frames)
        return
    opening = fromarray(next(frames))  # seeking to it is silent
    silence = np.zeros(round(console.sample_rate / seeker.frames_per_second), np.int16)
    yield with_sound(opening, silence.tobytes(), console.sample_rate)
    console.batch.set_sound(True)
    console.batch.take_audio(0)
    try:
        for pixels in frames:
            yield with_sound(fromarray(pixels), console.batch.take_audio(0).tobytes(), console.sample_rate)
    finally:
        console.batch.set_sound(False)


def _running_on(seeker: FrameSeeker, first: int) -> Iterator[Bytes]:
    """Yield an episode's frames. After a clear, the game runs on while the profile's `clear` holds."""
    yield from seeker.frames(first)
    console, env = seeker.console, seeker.episode.env
    profile = env.game.profile

    def has_ended() -> bool:
        return bool(profile.search.ending and profile.search.ending(profile.read(console.memory))[0])

    if not (env.outcome(0) == "clear" or has_ended()) or not console.has_snapshots:
        return
    seconds = (ENDING_SECONDS, ENDING_SECONDS) if has_ended() else CLEAR_SECONDS
    least, most = (round(each * seeker.frames_per_second) for each in seconds)
    try:
        for frame in range(most):
            if frame >= least and not profile.read(console.memory)["clear"][0]:
                return
            console.step_all(0)
            yield console.screen(0)
    finally:
        seeker.rewind()
