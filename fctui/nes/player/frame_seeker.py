"""Seek to any frame of an episode, on a second console that repeats its buttons."""

import zlib
from collections.abc import Iterator
from itertools import count

import numpy as np

from fctui.nes.emulators.consoles import FRAMES_PER_SECOND, SCREEN_HEIGHT, SCREEN_WIDTH, Bytes
from fctui.nes.player.episode import Episode

SNAPSHOT_FRAMES = 60
CACHE_BYTES = 128 << 20
# Frames emulated for one picture at most, so that an answer takes under a tenth of a second.
MAX_WORK = {"native": 600, "nes-py": 16, "nes-py-aligned": 16}


class FrameSeeker:
    """Renders an episode's frames.

    It rewinds by snapshots, or on an emulator without them caches the frames.
    """

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        settings = episode.env.game.settings
        self.frames_per_second = FRAMES_PER_SECOND[settings.timing]
        self.frame_skip = settings.frame_skip
        self.console = episode.env.game.consoles(1)
        self._snapshots: dict[int, bytes] = {}
        self._cache: dict[int, bytes] = {}
        self._cached_bytes = 0
        self.frame = 0
        """The frame that the console has reached."""
        self.shown = 0
        """The frame that `picture` last returned."""
        self.rewind()

    @property
    def last_frame(self) -> int | None:
        return None if self.episode.length is None else self.episode.length * self.frame_skip

    def step_of(self, frame: int) -> int:
        return -(-frame // self.frame_skip)

    def picture(self, frame: int, max_work: int = 1 << 30) -> tuple[int, Bytes]:
        """Return a frame's number and pixels.

        It is an earlier frame if the episode ends first, or if it would take more than `max_work` frames of
        emulation.
        """
        frame = max(0, min(frame, self.frame + max_work))
        self.episode.play_to(self.step_of(frame))
        self.shown = frame = min(frame, (len(self.episode.moments) - 1) * self.frame_skip)
        if frame in self._cache:
            pixels = np.frombuffer(zlib.decompress(self._cache[frame]), np.uint8)
            return frame, pixels.reshape(SCREEN_HEIGHT, SCREEN_WIDTH, 3)
        if 0 < frame < self.frame and self.console.has_snapshots:
            self.frame = (frame - 1) // SNAPSHOT_FRAMES * SNAPSHOT_FRAMES
            self.console.load(0, self._snapshots[self.frame])
        elif frame < self.frame:
            self.rewind()
        while self.frame < frame:
            self.frame += 1
            self.episode.resets_and_writes.apply(self.console, self.frame)
            self.console.step_all(self.episode.buttons_in(self.frame), draw=self.frame == frame)
            self._remember()
        return frame, self.console.screen(0)

    def frames(self, first: int = 0, last: int | None = None) -> Iterator[Bytes]:
        """Yield the frames from `first` to `last`, or to the episode's end."""
        for wanted in count(first if last is None else min(first, last)):
            frame, pixels = self.picture(wanted)
            yield pixels
            if frame in (last, self.last_frame):
                return

    def close(self) -> None:
        self.episode.env.close()
        self.console.close()

    def rewind(self) -> None:
        """Put the console at the episode's start."""
        episode = self.episode
        self.console.restart_all(episode.env.starts[episode.level], episode.idle_frames, draw=True)
        self.frame = 0
        self._remember()

    def _remember(self) -> None:
        if self.console.has_snapshots:
            if self.frame % SNAPSHOT_FRAMES == 0:
                self._snapshots[self.frame] = self.console.save(0)
        elif self.frame not in self._cache:
            self._cache[self.frame] = packed = zlib.compress(self.console.screen(0).tobytes(), 1)
            self._cached_bytes += len(packed)
            while self._cached_bytes > CACHE_BYTES:
                self._cached_bytes -= len(self._cache.pop(next(iter(self._cache))))
