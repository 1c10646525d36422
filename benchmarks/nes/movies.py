"""Plays a movie or a route, writes it as an MP4, and checks that the video's sound is in step.

python -m benchmarks.nes.movies FILE [--rom ROM] [--video OUT.mp4]

Beside the video it saves a PNG of twelve of its frames.
"""

import argparse
import tempfile
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.commands import fctui, print_table


def inspect_video(path: Path) -> list[tuple[str, object]]:
    sheet = Image.new("RGB", (4 * 256, 3 * 240))
    with av.open(path) as file:
        video = file.streams.video[0]
        frames, rate = video.frames, float(video.average_rate or 0)
        for number, time in enumerate(np.linspace(0, video.duration or 0, 12)):
            file.seek(int(time), stream=video)
            picture = next(file.decode(video)).to_image()  # type: ignore[no-untyped-call]
            sheet.paste(picture.reduce(2), (number % 4 * 256, number // 4 * 240))
    sheet.save(path.with_suffix(".png"))
    with av.open(path) as file:
        audio = file.streams.audio[0]
        chunks = [(chunk.samples, chunk.to_ndarray().std()) for chunk in file.decode(audio)]
        sound_seconds = sum(samples for samples, _ in chunks) / audio.rate
    return [
        ("Video frames", frames),
        ("Frames a second", f"{rate:.4f}"),
        (
            "Decoded sound minus picture, ms (AAC pads by up to 23)",
            f"{(sound_seconds - frames / rate) * 1000:.1f}",
        ),
        ("Share that is not silent", f"{np.mean([level > 0.001 for _, level in chunks]):.0%}"),
        ("MB", f"{path.stat().st_size / 1e6:.1f}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="an .fm2 or a .play")
    parser.add_argument("--rom", default="sprout")
    parser.add_argument("--video", type=Path, help="without it, the file is only played")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--video", args.video.absolute(), "--force"] if args.video else []
        replay = fctui(Path(folder), "replay", args.file.absolute(), "--rom", args.rom, *flags)
    [result] = replay.answer
    rows = [(key, result.get(key)) for key in ("finished", "levels_cleared", "deaths", "frames", "offset")]
    rows += [("Seconds", f"{replay.seconds:.1f}"), *(inspect_video(args.video) if args.video else [])]
    print_table(("Measure", "Value"), rows)


if __name__ == "__main__":
    main()
