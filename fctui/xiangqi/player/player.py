"""Replay xiangqi games, and play against a checkpoint. Frame n is the position after n plies."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

from msgspec.structs import replace
from PIL.Image import Image

from fctui.core.base.errors import InputError
from fctui.core.base.video import VIDEO_ENDINGS, write_video
from fctui.core.runs.folder import Run
from fctui.core.trainers.replay_protocol import Bar, Look, Mode, Opened, Picture, Player, Press, Replay
from fctui.xiangqi.agents import Agent, open_agent
from fctui.xiangqi.checkpoints import Checkpoint, checkpoint_of
from fctui.xiangqi.game.diagram import TALL_ROWS, board_cells, board_image
from fctui.xiangqi.game.export import SUFFIXES, check_destination, export_games
from fctui.xiangqi.game.notation import Notation, write_move
from fctui.xiangqi.game.pgn import count_games, read_pgn
from fctui.xiangqi.game.records import Notes, Record, plain_notes, recorded_game
from fctui.xiangqi.game.rules import PLY_LIMIT, START, Game, side_name
from fctui.xiangqi.game.starts import match_task, random_start
from fctui.xiangqi.player.move_input import HELP, MoveInput

PLIES_PER_SECOND = 1.5
PLIES_BEFORE_THE_END = 8
"""Where the replay of a training game begins."""
THINKING_SECONDS = 0.2


def picture_of(
    record: Record, ply: int, look: Look, *, latin: bool, move_input: MoveInput | None = None
) -> Picture:
    """Draw the position after `ply` plies. While the user plays, the bars show the agent's last search."""
    game = record.game(ply)
    notation: Notation = "wxf" if latin else "chinese"
    cells = board_cells(
        game,
        latin=latin,
        tall=look.rows >= TALL_ROWS + bool(move_input),
        flipped=move_input is not None and not move_input.red,
        marks=move_input.marks(game) if move_input else None,
        cursor=move_input.cursor if move_input else None,
    )
    if move_input:
        cells.append([("   > ", "muted"), (move_input.typed, "bold")])
    picture = Picture(
        frame=ply,
        last_frame=None,
        cells=cells,
        note=record.conclusion if ply == record.length else "",
        values={
            "Move": str(game.move_number),
            "Turn": side_name(game.red_to_move) + (", in check" if game.in_check else ""),
        },
    )
    if ply:
        picture.values["Last"] = write_move(record.game(ply - 1), game.moves[-1], notation)

    searched = ply - 1 if move_input else ply
    if 0 <= searched < record.length and (note := record.notes[searched])["top_shares"].any():
        before = record.game(searched)
        searcher = side_name(before.red_to_move)
        picture.values["Value"] = f"{note['value'] / 100:+.2f} for {searcher}"
        top = zip(*(note[name].tolist() for name in ("top_moves", "top_shares", "top_values")), strict=True)
        picture.gauges[f"{searcher}'s search: share, value"] = [
            Bar(
                write_move(before, move, notation),
                share / 100,
                f"{share}% {value / 100:+.2f}",
                bool(move == note["move"]),
            )
            for move, share, value in top
            if (share or move == note["move"]) and move in before.legal_moves()
        ]
    return picture


class XiangqiPlayer(Player):
    """Besides settings, the replay's options may hold `fen`, `side`, and `pgn` with its `game` number."""

    def __init__(self, replay: Replay) -> None:
        self._replay, self._target = replay, Path(replay.target)
        self._options = dict(replay.options)
        self._sample_seeds = count(self._options.get("seed", secrets.randbits(32)))
        self._start_options = {name: self._options.pop(name, None) for name in ("fen", "side", "pgn", "game")}
        self._latin = (self._options.get("pieces") or self._pieces_of_run()) == "latin"
        self._record = Record(start=START, ply_limit=PLY_LIMIT)
        self._mode: Mode = "best"
        self._plays_itself = False
        self._checkpoint: Checkpoint | None = None
        self._agent: Agent | None = None
        self._move_input: MoveInput | None = None
        self._shown: int | None = None

    def switch(self, mode: Mode) -> Opened:
        replay, start_options, first = self._replay, self._start_options, 0
        self._mode, self._move_input, self._plays_itself = mode, None, False
        self._checkpoint = self._agent = None
        sample = {"seed": next(self._sample_seeds) % 2**32} if mode == "sampled" else {}
        self._game_options = {"threads": 1} | self._options | sample
        if start_options["pgn"]:
            path, number = Path(start_options["pgn"]), start_options["game"] or 1
            self._record, games = read_pgn(path, number), count_games(path)
            place = f"Game {number} of {games} (--game N). " if games > 1 else ""
            title = place + (self._pairing or path.name)
        elif replay.episode is not None:
            self._record = recorded_game(self._folder, replay.episode)
            title = f"Training game {replay.episode} ({self._record.level})"
            first = max(0, self._record.length - PLIES_BEFORE_THE_END)
        else:
            title = self._start_game(self._opened_checkpoint())
        return Opened(
            title=title,
            mode=mode,
            frames_per_second=PLIES_PER_SECOND,
            first_frame=first,
            controls="keys",
            controls_help=HELP,
            exports=SUFFIXES + VIDEO_ENDINGS,
        )

    def look(self, request: Look) -> Picture:
        self._move_input, deadline = None, time.monotonic() + THINKING_SECONDS
        while self._unfinished and self._record.length <= request.frame and time.monotonic() < deadline:
            self._play_agent_move()
        self._shown = max(0, min(request.frame, self._record.length))
        picture = picture_of(self._record, self._shown, request, latin=self._latin)
        picture.last_frame = None if self._unfinished else self._record.length
        return picture

    def take_over(self, frame: int) -> str:
        opponent = self._opened_checkpoint().title
        record = replace(self._record, ply_limit=frame + PLY_LIMIT).up_to(frame)
        side = self._start_options.pop("side", None)
        red = side == "red" if side else record.game().red_to_move
        names = {"red": "you", "black": opponent} if red else {"red": opponent, "black": "you"}
        self._record = Record.of(record.game(), record.plies, date=time.strftime("%Y.%m.%d"), **names)
        self._move_input, self._plays_itself = MoveInput(red), False
        return f"You play {side_name(red)}"

    def press(self, request: Press) -> Picture:
        assert self._move_input is not None, "only after a take-over"
        # The user's move is shown first, and the reply is worked out for the next request.
        if self._agent_to_move:
            self._play_agent_move()
        problem = ""
        for key in request.keys:
            try:
                self._handle_key(self._move_input, key)
                problem = ""
            except InputError as error:
                problem = str(error)
        self._shown = self._record.length
        picture = picture_of(
            self._record, self._shown, request.look, latin=self._latin, move_input=self._move_input
        )
        picture.busy = self._agent_to_move
        picture.note = problem or picture.note or ("Thinking…" if picture.busy else "")
        return picture

    def keep(self) -> str:
        stem = time.strftime("xiangqi-%m%d-%H%M")
        names = (f"{stem}-{n}.pgn" if n > 1 else f"{stem}.pgn" for n in count(1))
        folder = Path() if os.access(os.curdir, os.W_OK) else self._folder
        self.export(path := next(folder / name for name in names if not os.path.lexists(folder / name)), 0)
        return f"Saved the game as {path}"

    def export(self, path: Path, first_frame: int) -> None:
        """Write the game as PGN or as a video, or as SVG the position shown (by default the last)."""
        check_destination("export", path, SUFFIXES + VIDEO_ENDINGS, force=True)
        if path.suffix.lower() in VIDEO_ENDINGS:
            write_video(path, self.frames(first_frame), PLIES_PER_SECOND)
            return
        if path.suffix.lower() == ".pgn" or self._shown is None:
            self._finish_game()
        export_games(
            [self._record],
            path,
            ply=self._shown,
            latin=self._latin,
            notation="wxf" if self._latin else "chinese",
        )

    def frames(self, first_frame: int) -> Iterator[Image]:
        record = self._finish_game()
        plies = range(min(first_frame, record.length), record.length + 1)
        return (board_image(record.game(ply)) for ply in plies)

    def result(self) -> dict[str, Any]:
        record = self._finish_game()
        return {
            "plies": record.length,
            "ending": record.ending,
            "red": record.red,
            "black": record.black,
            "fen": record.game().fen,
            "summary": record.conclusion or "Unfinished",
        }

    def _finish_game(self) -> Record:
        while self._unfinished:
            self._play_agent_move()
        return self._record

    @property
    def _folder(self) -> Path:
        return self._target if self._target.is_dir() else self._target.parent

    @property
    def _pairing(self) -> str:
        record = self._record
        return f"Red: {record.red}. Black: {record.black}" if record.red and record.black else ""

    @property
    def _unfinished(self) -> bool:
        return self._plays_itself and not self._record.ending

    @property
    def _agent_to_move(self) -> bool:
        return (
            self._move_input is not None
            and not self._record.ending
            and self._record.game().red_to_move != self._move_input.red
        )

    def _pieces_of_run(self) -> object:
        with suppress(InputError):
            return Run(self._folder).config().settings.get("pieces")
        return None

    def _opened_checkpoint(self) -> Checkpoint:
        if not self._replay.target:
            raise InputError("there is no checkpoint to play against; name a run")
        self._checkpoint = self._checkpoint or checkpoint_of(self._target, latest=self._mode == "latest")
        return self._checkpoint

    def _start_game(self, checkpoint: Checkpoint) -> str:
        card, title = checkpoint.card, f"Step {checkpoint.card.timesteps:,}"
        if card.game:  # any other checkpoint has the rating of an earlier evaluation
            title += f", Elo {card.elo:.0f}"
        if self._replay.by_hand:
            game = Game(self._start_options["fen"] or START)
        elif card.game and self._mode == "best":
            self._record = card.game
            return f"{title}. {card.game.event or 'A chosen game of its match'}. {self._pairing}"
        else:
            settings = checkpoint.settings(self._game_options)
            level, ply_limit = match_task(settings)
            game = random_start(level, Random(settings.seed), ply_limit, held_out=True)
            self._plays_itself, title = True, f"{title}, against itself"
        self._record = Record.of(game, red=checkpoint.title, black=checkpoint.title)
        return title

    def _play_agent_move(self) -> None:
        self._agent = self._agent or open_agent(self._opened_checkpoint(), self._game_options)
        self._add(
            self._agent.choose(
                [self._record.game()], explore=self._mode == "sampled" and not self._move_input
            )
        )

    def _add(self, notes: Notes) -> None:
        longer = replace(self._record, plies=self._record.plies + notes.tobytes())
        self._record = longer.up_to(longer.length)

    def _handle_key(self, move_input: MoveInput, key: str) -> None:
        if key == "l":
            self._latin = not self._latin
        elif key == "u":
            back = 2 if self._record.game().red_to_move == move_input.red else 1
            if self._record.length < back:
                raise InputError("there is no move of yours to take back")
            self._record = self._record.up_to(self._record.length - back)
            move_input.held, move_input.typed = None, ""
        else:
            if self._agent_to_move:  # typed ahead
                self._play_agent_move()
            if (move := move_input.press(key, self._record.game())) is not None:
                self._add(plain_notes([move]))
