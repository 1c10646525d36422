"""Read and write games as PGN."""

import codecs
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import chardetng_py

from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import open_file
from fctui.core.base.text import printable
from fctui.xiangqi.game.notation import Notation, read_move, write_moves
from fctui.xiangqi.game.records import MAX_PLIES, Record
from fctui.xiangqi.game.rules import ENDINGS, NO_LIMIT, START, Game

MAX_BYTES = 16 << 20
RESULTS = {"1-0": 1, "0-1": -1, "1/2-1/2": 0}
_RESULT_TEXTS = {result: text for text, result in RESULTS.items()}
_NAMES = ("red", "black", "event", "date")
_INTERPRETED_TAGS = (*_NAMES, "fen", "result", "format")
_LONGEST_TAG = 300
# GB18030 includes GBK, and CP950 is Big5 as Windows writes it.
_CODECS = {"UTF-8": "utf-8-sig", "UTF-16": "utf-16", "gb18030": "gb18030", "Big5": "cp950"}
_FORMATS = {"chinese": "Chinese", "wxf": "WXF", "iccs": "ICCS"}
_TOKENS = re.compile(
    r"""\[\s*(?P<tag>\w+)\s*"(?P<value>(?:[^\\\n]|\\.){0,300}?)"\s*\]
      | \{[^}]*\}? | ;.* | ^%.* | \$\d+ | \d+[.．]+(?![0-9]\b) | [.…]{2,} | [!?]+
      | (?P<word>[()] | [^\s(){};!?\[]+ | \[)""",
    re.VERBOSE | re.MULTILINE,
)


class PgnRecord(Record, kw_only=True):
    """A game read from PGN. It carries the tags that `Record` has no field for, to write them back."""

    other_tags: dict[str, str]


class UnreadGame(NamedTuple):
    """A game of a file, with its moves still as text. Reading those is the slow part."""

    tags: dict[str, str]
    words: list[str]
    source: str
    """Names the game in errors."""

    @property
    def result(self) -> int | None:
        return RESULTS.get(self.tags.get("result", ""))

    def read(self) -> Record:
        """Replay the moves into a record. They may be in any notation, whatever the Format tag says."""
        tags, where, result = self.tags, self.source, self.result
        try:
            game = Game(tags.get("fen") or START, ply_limit=NO_LIMIT, chase_loses=result != 0)
            for word in self.words:
                where = f"{self.source}, move {game.move_number}"
                game.force(read_move(game, word))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        record = PgnRecord.of(
            game,
            plies=b"",
            other_tags={name: value for name, value in tags.items() if name not in _INTERPRETED_TAGS},
            **{name: tags.get(name, "") for name in _NAMES},
        )
        if result is not None and (not record.ending or result != record.result):
            record.ending, record.result = "decision", result
        return record


def write_pgn(records: Iterable[Record], notation: Notation = "chinese") -> str:
    return "\n".join(_write_game(record, notation) for record in records)


def _write_game(record: Record, notation: Notation) -> str:
    game = record.game()
    result = _RESULT_TEXTS[record.result] if record.ending else "*"
    tags = {
        "Game": "Chinese Chess",
        **{name.title(): getattr(record, name) or "?" for name in ("event", "date", "red", "black")},
        "Result": result,
        **(record.other_tags if isinstance(record, PgnRecord) else {}),
        **({"FEN": game.start} if game.start != START else {}),
        "Format": _FORMATS[notation],
    }
    lines = [f'[{name} "{_escaped(value)}"]' for name, value in tags.items()] + [""]

    moves, start = write_moves(game, notation), Game(game.start)
    if notation == "iccs":
        moves = [f"{move[:2]}-{move[2:]}".upper() for move in moves]
    if moves and not start.red_to_move:
        moves.insert(0, "...")
    lines += [f"{start.move_number + n // 2}. {' '.join(moves[n : n + 2])}" for n in range(0, len(moves), 2)]
    return "\n".join(
        [*lines, f"{{{record.conclusion}}} {result}" if record.ending in ENDINGS else result, ""]
    )


def _escaped(value: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", printable(value[:_LONGEST_TAG]))


def _decode(path: Path) -> str:
    try:
        with open_file(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {cause_of(error)}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a PGN file")
    # The domain of Singapore, where both are in use, makes the library weigh GBK and Big5 alike.
    # As in a browser, a byte order mark comes first.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "UTF-16" if is_utf16 else chardetng_py.detect(data, allow_utf8=True, tld=b"sg")
    try:
        text = data.decode(_CODECS[encoding])
    except (KeyError, UnicodeDecodeError):
        raise InputError(f"{path} is not clearly UTF-8, UTF-16, GBK or Big5 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _games_in(path: Path) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Yield each game's tags, and the words of its main line. Interpreted tags are in lower case."""
    tags: dict[str, str] = {}
    words: list[str] = []
    depth, begun, over = 0, False, False
    for token in _TOKENS.finditer(_decode(path)):
        tag, word = token["tag"], unicodedata.normalize("NFKC", token["word"] or "")
        if (tag or word) and (over or (tag and words)):
            yield tags, words
            tags, words, depth, over = {}, [], 0, False
        begun = begun or bool(tag or word)
        if tag:
            name = "red" if tag == "White" else tag.lower() if tag.lower() in _INTERPRETED_TAGS else tag
            tags[name] = re.sub(r"\\(.)", r"\1", token["value"]).strip()
        elif word in ("(", ")"):
            depth = depth + 1 if word == "(" else max(0, depth - 1)
        elif word in (*RESULTS, "*") and not depth:
            tags["result"], over = word, True
        elif word and not depth:
            words.append(word)
            if len(words) > MAX_PLIES:
                raise InputError(f"{path}: a game is over the limit of {MAX_PLIES:,} plies")
    if not begun:
        raise InputError(f"{path} has 0 games")
    yield tags, words


def unread_games(path: Path) -> list[UnreadGame]:
    return [UnreadGame(*game, f"{path}, game {number}") for number, game in enumerate(_games_in(path), 1)]


def count_games(path: Path) -> int:
    return sum(1 for _ in _games_in(path))


def read_games(path: Path) -> list[Record]:
    return [game.read() for game in unread_games(path)]


def read_pgn(path: Path, number: int = 1) -> Record:
    """Read one game of a file. The first is number 1."""
    for games, game in enumerate(_games_in(path), 1):
        if games == number:
            return UnreadGame(*game, str(path)).read()
    raise InputError(f"{path} has {games} {'game' if games == 1 else 'games'}, so there is no game {number}")
