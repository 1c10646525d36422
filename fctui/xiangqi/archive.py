"""A run's self-play games, by the ids of its episode log."""

from pathlib import Path

from fctui.core.recordings import recording_of
from fctui.xiangqi.records import Record


def recorded_game(run_folder: Path, episode: int) -> Record:
    return recording_of(run_folder, episode, Record)
