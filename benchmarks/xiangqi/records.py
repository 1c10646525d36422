"""Read a random sample of a folder's PGN files as they are saved, and check the names in them.

Each game is also saved again in other encodings with ICCS moves, where only its tags tell the encoding.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from fctui.core.base.errors import InputError
from fctui.xiangqi.game.pgn import read_games, write_pgn
from fctui.xiangqi.game.records import Record


def names_of(record: Record) -> tuple[str, str, str]:
    return record.event, record.red, record.black


def is_read_rightly(path: Path, encoding: str) -> bool:
    """Whether the file's moves are legal, and its names are those that `encoding` gives."""
    try:
        records = read_games(path)
    except InputError as error:
        print(error)
        return False
    text = path.read_bytes().decode(encoding, "replace").replace('\\"', '"')
    return all(name in text for record in records for name in names_of(record))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as a clone of Chinese-Chess-Practical-Dataset")
    parser.add_argument("--encoding", default="cp950", help="the files' true encoding; cp950 is Big5")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tried, right = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy.pgn")
        for path in Random(args.seed).sample(sorted(args.folder.rglob("*.pgn")), args.games):
            tried["as saved"] += 1
            if not is_read_rightly(path, args.encoding):
                print(f"{path} is not read rightly")
                continue
            right["as saved"] += 1
            text = write_pgn(read_games(path), "iccs")
            for encoding in ("cp950", "gbk", "utf-8"):
                copy.write_text(text, encoding, errors="replace")
                tried[f"ICCS, {encoding}"] += 1
                right[f"ICCS, {encoding}"] += is_read_rightly(copy, encoding)
    print("| Files | Tried | Read rightly |\n|---|---|---|")
    for form in tried:
        print(f"| {form} | {tried[form]} | {right[form]} |")
    if right["as saved"] < args.games:
        raise SystemExit("some games were not read as they are saved")


if __name__ == "__main__":
    main()
