"""Reads a run's recent episodes, and replays them step by step."""

from contextlib import closing, suppress
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from fctui.core.base.errors import InputError
from fctui.core.base.files import last_lines
from fctui.core.runs.episodes import Episode, EpisodeParser
from fctui.core.runs.folder import Run
from fctui.core.runs.recordings import recording_of
from fctui.core.trainers.diagnosis_protocol import Place
from fctui.nes.descriptor import TRAINER
from fctui.nes.emulators.consoles import Bytes, ResetsAndWrites
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game, game_of_run
from fctui.nes.recordings import Recording
from fctui.nes.settings import Settings

_LOG_BYTES = 1 << 20
_MOST_EPISODES, _FEWEST_EPISODES = 100, 20
_MOST_STEPS = 20_000


class LoggedEpisode(Episode):
    reward_terms: dict[str, float] = {}  # noqa: RUF012 (msgspec copies it)


@dataclass(frozen=True, slots=True)
class Moment:
    position: int
    measure: int
    """The position within the scene, from which a search that begins here counts."""
    height: int
    playing: bool
    snapshot: bytes


@dataclass(frozen=True, eq=False)
class Trace:
    recording: Recording
    moments: list[Moment]
    """Entry 0 is the start, and entry n follows step n."""
    terms: dict[str, float]
    """The sum of each reward term, without its weight."""

    @property
    def furthest(self) -> int:
        return max(moment.position for moment in self.moments)

    @property
    def distance(self) -> int:
        return self.furthest - self.moments[0].position


def game_to_test(run: Run, level: str) -> Game[Settings]:
    """Set up one level of a run's game, on one thread and with no picture. Its plugin is not run."""
    view = {"observation_type": "ram", "resize": None, "frame_stack": None}
    return game_of_run(run.config(), level=level or None, plugin=None, threads=1, **view)


def logged_episodes(run: Run, level: str) -> list[LoggedEpisode]:
    """Return a level's episodes from the end of the log, oldest first."""
    parser, episodes = EpisodeParser(LoggedEpisode), []
    for line in last_lines(run.episode_log, _LOG_BYTES):
        with suppress(ValueError):
            if isinstance(episode := parser.parse_line(line), LoggedEpisode) and episode.level == level:
                episodes.append(episode)
    return episodes


def recent_starts(episodes: list[LoggedEpisode]) -> list[LoggedEpisode]:
    """Return the last third of the episodes that began at the level's start, within limits."""
    starts = [episode for episode in episodes if episode.start == "level"]
    return starts[-min(_MOST_EPISODES, max(_FEWEST_EPISODES, len(starts) // 3)) :]


def failed_near(episodes: list[LoggedEpisode], place: Place) -> list[LoggedEpisode]:
    """Return the episodes that failed at a place, or within its width of it."""
    _, start, stop = place
    width = stop - start
    failed = (episode for episode in episodes if episode.outcome not in TRAINER.good_outcomes)
    return [e for e in failed if start - width <= e.failed_at < stop + width]


def trace_of(run: Run, game: Game[Settings], episode: Episode, *, with_snapshots: bool = False) -> Trace:
    recording = recording_of(run.path, episode.id, Recording)
    recording.check()
    if (recording.rom_sha1, recording.frame_skip) != (game.rom.sha1, game.settings.frame_skip):
        raise InputError(f"episode {episode.id} was recorded with another ROM or frame skip")
    return replay(game, recording, recording.buttons(), recording.step_delays(), with_snapshots)


def continued(game: Game[Settings], trace: Trace, step: int, buttons: Bytes) -> Trace:
    """Replay an episode up to `step`, and then these buttons."""
    start = trace.recording.start.cut_after(step * game.settings.frame_skip)
    recording = msgspec.structs.replace(trace.recording, start=start)
    delays = np.concatenate([recording.step_delays()[:step], np.zeros_like(buttons)])
    return replay(game, recording, np.concatenate([recording.buttons()[:step], buttons]), delays)


def replay(
    game: Game[Settings], start: Recording, buttons: Bytes, delays: Bytes, with_snapshots: bool = False
) -> Trace:
    """Play buttons from where a recording starts."""
    unweighted = replace(game, reward_weights=dict.fromkeys(game.reward_weights, 1.0))
    with closing(BatchEnv(unweighted, 1, starts=[start.start])) as env:
        values, resets_and_writes = env.rules.values, ResetsAndWrites(start.start)

        def moment() -> Moment:
            numbers = (env.progress.position, values["position"], values["y"], values["playing"])
            position, measure, height, playing = (array.item() for array in numbers)
            return Moment(
                position, measure, height, bool(playing), env.consoles.save(0) if with_snapshots else b""
            )

        env.restart(idle_frames=start.idle_frames)
        moments = [moment()]
        for step in range(min(len(buttons), _MOST_STEPS)):
            resets_and_writes.apply(env.consoles, (step + 1) * game.settings.frame_skip)
            env.press(buttons[step : step + 1], delays[step : step + 1] if delays[step] else None)
            moments.append(moment())
        return Trace(
            env.recording(0), moments, dict(zip(env.terms, env.reward_sums[:, 0].tolist(), strict=True))
        )
