"""The back end for our C++ emulator, in `native/nes`."""

from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from fctui.core.base.errors import InputError
from fctui.nes.emulators.consoles import (
    Bytes,
    Consoles,
    Counts,
    Mask,
    ResetsAndWrites,
    Start,
    mapper_obstacle,
)
from fctui.nes.games.expressions import RAM_BYTES, TRACKED
from fctui.nes.roms.ines import Rom

if TYPE_CHECKING:
    from fctui.nes import _native


class NativeConsoles(Consoles):
    name = "native"
    has_pal = has_snapshots = has_tracker = True
    batch: "_native.Batch"

    def __init__(
        self,
        rom: Rom,
        count: int,
        threads: int = 1,
        timing: str = "ntsc",
        beside: Consoles | None = None,
        tracked: bool = False,
    ) -> None:
        from fctui.nes import _native

        super().__init__(rom, count)
        self._starts: dict[Start, list[bytes]] = {}
        """Snapshots of each start, by idle frames."""
        try:
            if isinstance(beside, NativeConsoles):
                self.batch, self._starts = _native.Batch(beside.batch, count, tracked), beside._starts
            else:
                self.batch = _native.Batch(
                    rom.image, count, min(threads, count), pal=timing == "pal", tracked=tracked
                )
        except ValueError as error:
            raise InputError(f"cannot run {rom.path.name}: {error}", "rom") from None
        self.version = str(_native.VERSION)
        self.sample_rate = _native.SAMPLE_RATE
        self.ram, self.memory = self.batch.ram, self.batch.memory
        self.tracked = dict(zip(TRACKED, self.memory[:, RAM_BYTES:].view(np.int32).T, strict=False))
        """The tracker's live values by name, each [N]. Empty unless the consoles are tracked."""
        self.jammed = self.batch.jammed
        self._controllers = np.zeros((count, 2), np.uint8)

    @staticmethod
    def obstacle(rom: Rom) -> str | None:
        try:
            core = import_module("fctui.nes._native")
            if not (obstacle := mapper_obstacle("the native core", rom, core.MAPPERS)):
                core.Batch(rom.image, 1, 1)
        except ImportError:
            return "the native core is not built, or does not load (`fctui doctor` says why)"
        except ValueError as error:
            return str(error)
        return obstacle

    def step(self, buttons: Bytes, frames: Counts, draw: bool) -> None:
        self.batch.step(self._both_pads(buttons), frames, draw)

    def step_async(self, buttons: Bytes, frames: Counts, draw: bool, rules: "_native.Rules") -> None:
        self.batch.step_async(self._both_pads(buttons), frames, draw, rules)

    def share_cartridge_ram(self, rules: "_native.Rules") -> None:
        self.batch.share_cartridge_ram(rules)

    def share_trackers(self, rules: "_native.Rules") -> None:
        self.batch.share_trackers(rules)

    def _both_pads(self, buttons: Bytes) -> Bytes:
        if buttons.ndim == 2:
            return buttons
        self._controllers[:, 0] = buttons
        return self._controllers

    def wait(self) -> None:
        self.batch.wait()

    def restart(self, which: Mask, start: Start, idle_frames: Counts, draw: bool) -> None:
        for index in np.flatnonzero(which).tolist():
            self.batch.load(index, self._snapshot(index, start, int(idle_frames[index])))
        held = start.route_buttons()[-1] if start.route else 0
        self.step(np.full(self.count, held, np.uint8), which.astype(np.int32), draw)

    def press_reset(self, index: int) -> None:
        self.batch.reset(index)

    def save(self, index: int = 0) -> bytes:
        return self.batch.save(index)

    def load(self, index: int, snapshot: bytes) -> None:
        self.batch.load(index, snapshot)

    def _snapshot(self, index: int, start: Start, idle_frames: int) -> bytes:
        """Return the cached snapshot of a start. A missing one is made on console `index`."""
        if start not in self._starts:
            self.batch.power_on(index)
            self.play_start([index], start)
            if start.route:
                self._play_route(index, start)
            self._starts[start] = [self.batch.save(index)]
        snapshots = self._starts[start]
        while len(snapshots) <= idle_frames:
            self.batch.load(index, snapshots[-1])
            self.play_start([index], Start(inputs=((0, 1),)))
            snapshots.append(self.batch.save(index))
        return snapshots[idle_frames]

    def _play_route(self, index: int, start: Start) -> None:
        """Play all of `start.route` but its last frame, which `restart` runs."""
        route, resets_and_writes = start.route_buttons().tolist(), ResetsAndWrites(start)
        alone = (np.arange(self.count) == index).astype(np.int32)
        for frame, buttons in enumerate(route, 1 - len(route)):
            resets_and_writes.apply(self, frame, index)
            if frame < 0:
                self.step(np.full(self.count, buttons, np.uint8), alone, draw=False)

    def screen(self, index: int) -> Bytes:
        return self.batch.screen(index)

    def observe_into(self, stacks: Bytes, gray: bool, restarted: Mask | None, copy: Bytes | None) -> None:
        self.batch.observe_into(stacks, gray, mask=restarted, fill=restarted is not None, copy=copy)

    def peek(self, index: int, address: int, length: int) -> bytes:
        return self.batch.peek(index, address, length)
