"""Run public test ROMs on the native emulator and print a Markdown table of the results.

NES_TEST_ROMS names a checkout of https://github.com/christopherpow/nes-test-roms. The exit status is 1 if a
required test fails.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fctui.nes import _native

MOST_FRAMES = 4000
RUNNING, WANTS_RESET = 0x80, 0x81

# A judge runs one ROM, and returns None if it passed or else what it reported.
Judge = Callable[[Path, bool], str | None]


def run(console: _native.Batch, frames: int) -> None:
    """A frame at a time, since code is translated between steps and most of it should run that way."""
    buttons, one = np.zeros((1, 2), np.uint8), np.ones(1, np.int32)
    for _ in range(frames):
        console.step(buttons, one)


def by_status_byte(path: Path, pal: bool) -> str | None:
    """Newer ROMs keep a status at $6000, a signature after it, and their report from $6004."""
    console = _native.Batch(path.read_bytes(), 1, 1, pal)
    for _ in range(MOST_FRAMES // 10):
        run(console, 10)
        status, *signature = console.peek(0, 0x6000, 4)
        if bytes(signature) != b"\xde\xb0\x61" or status == RUNNING:
            continue
        if status == WANTS_RESET:
            run(console, 10)
            console.reset(0)
            run(console, 20)
            continue
        report = console.peek(0, 0x6004, 0x1000).partition(b"\0")[0].decode("ascii", "replace")
        return None if status == 0 else report
    return "no result"


def by_screen(path: Path, pal: bool) -> str | None:
    """Older ROMs only print their result, with tiles numbered as in ASCII. The oldest print code $01."""
    console = _native.Batch(path.read_bytes(), 1, 1, pal)
    run(console, MOST_FRAMES)
    text = re.sub(rb"[^!-~]+", b" ", console.peek_ppu(0, 0x2000, 960)).decode().strip()
    return None if text == "$01" or re.search("passed|all tests complete", text, re.IGNORECASE) else text


def by_log(path: Path, pal: bool) -> str | None:
    """nestest, started at $C000, must match the registers and cycle count of every line of its log."""
    pattern = r"^(\w{4}) .* A:(\w\w) X:(\w\w) Y:(\w\w) P:(\w\w) SP:(\w\w) .* CYC:(\d+)"
    lines = re.findall(pattern, path.with_suffix(".log").read_text(), re.MULTILINE)
    expected = [(*(int(field, 16) for field in line[:-1]), int(line[-1])) for line in lines]
    image = bytearray(path.read_bytes())
    reset_vector = 16 + 0x3FFC
    image[reset_vector : reset_vector + 2] = b"\x00\xc0"
    actual = _native.trace(bytes(image), len(expected))
    if expected and actual == expected:
        return None
    agreeing = next((i for i, row in enumerate(actual) if row != expected[i]), len(actual))
    return f"differs at line {agreeing + 1}"


@dataclass(frozen=True)
class Suite:
    files: str
    judge: Judge
    required: bool = False
    pal: bool = False
    # These test a variant of the hardware that contradicts another test of the suite.
    other_hardware: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return "nestest" if self.judge is by_log else self.files.partition("/")[0]


SUITES = [
    Suite("other/nestest.nes", by_log, required=True),
    Suite("instr_test-v5/rom_singles/*.nes", by_status_byte, required=True),
    Suite("instr_misc/rom_singles/*.nes", by_status_byte, required=True),
    Suite("instr_timing/rom_singles/*.nes", by_status_byte, required=True),
    Suite("sprite_hit_tests_2005.10.05/*.nes", by_screen, required=True),
    Suite("sprite_overflow_tests/*.nes", by_screen, required=True),
    Suite("mmc3_test_2/rom_singles/*.nes", by_status_byte, required=True, other_hardware=("6-MMC3_alt",)),
    Suite("mmc3_irq_tests/*.nes", by_screen, required=True, other_hardware=("5.MMC3_rev_A",)),
    Suite("branch_timing_tests/*.nes", by_screen),
    Suite("cpu_timing_test6/*.nes", by_screen),
    Suite("cpu_dummy_reads/*.nes", by_screen),
    Suite("cpu_dummy_writes/*.nes", by_status_byte),
    Suite("cpu_exec_space/*.nes", by_status_byte),
    Suite("cpu_interrupts_v2/rom_singles/*.nes", by_status_byte),
    Suite("cpu_reset/*.nes", by_status_byte),
    Suite("ppu_vbl_nmi/rom_singles/*.nes", by_status_byte),
    Suite("vbl_nmi_timing/*.nes", by_screen),
    Suite("blargg_ppu_tests_2005.09.15b/*.nes", by_screen),
    Suite("ppu_open_bus/*.nes", by_status_byte),
    Suite("ppu_read_buffer/*.nes", by_status_byte),
    Suite("oam_read/*.nes", by_status_byte),
    Suite("oam_stress/*.nes", by_status_byte),
    Suite("apu_test/rom_singles/*.nes", by_status_byte),
    Suite("apu_reset/*.nes", by_status_byte),
    Suite("blargg_apu_2005.07.30/*.nes", by_screen),
    Suite("pal_apu_tests/*.nes", by_screen, pal=True),
    Suite("sprdma_and_dmc_dma/*.nes", by_status_byte),
    Suite("dmc_dma_during_read4/*.nes", by_screen),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help="names of suites to run (default: all)")
    parser.add_argument("--verbose", action="store_true", help="print each failure's report to stderr")
    args = parser.parse_args()
    if "NES_TEST_ROMS" not in os.environ:
        parser.error("set NES_TEST_ROMS to a checkout of christopherpow/nes-test-roms")
    root = Path(os.environ["NES_TEST_ROMS"])
    if unknown := set(args.suites) - {suite.name for suite in SUITES}:
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    required_failed = False
    print("| Suite | Required | Passed | Failed |\n|---|---|---|---|")
    for suite in SUITES:
        if args.suites and suite.name not in args.suites:
            continue
        paths = sorted(root.glob(suite.files))
        if not paths:
            parser.error(f"{root} has no {suite.files}")
        failed = []
        for path in paths:
            report = suite.judge(path, suite.pal)
            if report is None:
                continue
            expected = path.stem in suite.other_hardware
            failed.append(f"{path.stem} (another revision of the chip)" if expected else path.stem)
            required_failed |= suite.required and not expected
            if args.verbose:
                print(f"{path.name}: {' '.join(report.split())}", file=sys.stderr)
        passed = f"{len(paths) - len(failed)} of {len(paths)}"
        print(f"| {suite.name} | {'yes' if suite.required else ''} | {passed} | {', '.join(failed)} |")
    return int(required_failed)


if __name__ == "__main__":
    sys.exit(main())
