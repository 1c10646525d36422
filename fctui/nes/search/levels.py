"""The search and the shortening of one level from its true start, and the replay that checks a route."""

import dataclasses
from contextlib import closing

from fctui.core.base.errors import FctuiError
from fctui.nes.emulators.consoles import Bytes
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import Game
from fctui.nes.env.startup import find_start
from fctui.nes.recordings import Recording
from fctui.nes.search.cells import check_emulator
from fctui.nes.search.explorer import Attempt, Options, Search
from fctui.nes.search.shortening import Shortening
from fctui.nes.settings import EnvSettings


class LevelSearch(Search):
    def __init__(
        self,
        game: Game[EnvSettings],
        level: str,
        options: Options = Options(),  # noqa: B008 (it is frozen)
    ) -> None:
        check_emulator(game)
        self.level, self.start = level, find_start(game, level)
        with closing(game.consoles(1)) as console:
            console.restart_all(self.start)
            super().__init__(game, console.save(0), options)

    def route(self, attempt: Attempt) -> Recording:
        """Replay the attempt from power-on on a new console. Raise FctuiError unless it ends as it claims."""
        game = dataclasses.replace(self.game, levels=(self.level,))
        with closing(BatchEnv(game, 1, starts=[self.start])) as env:
            env.restart(idle_frames=0)
            for step, buttons in enumerate(attempt.buttons.reshape(-1, 1), 1):
                if env.press(buttons).terminated[0] and (step < len(attempt.buttons) or env.ends.death[0]):
                    raise self._mismatch(f"it ends with a {env.outcome(0)} in step {step:,}")
            if attempt.outcome == "clear":
                ending = game.profile.search.ending
                if not (env.ends.clear[0] or (ending and ending(env.reading)[0])):
                    raise self._mismatch("it does not clear the level")
            elif self.tracker.has_position and env.progress.position[0] < attempt.position:
                raise self._mismatch(f"it ends at {env.progress.position[0]:,}, not at {attempt.position:,}")
            return env.recording(0)

    def _mismatch(self, how: str) -> FctuiError:
        name = f"{self.game.profile.name} {self.level}".strip()
        return FctuiError(f"the route for {name} does not replay: {how}")


class LevelShortening(Shortening):
    """Shortens buttons that clear a search's level."""

    def __init__(self, search: LevelSearch, buttons: Bytes) -> None:
        super().__init__(search.game, search.snapshot, buttons, search.options)
        self.search = search

    def route(self) -> Recording:
        """Return the best route so far, once it has been replayed."""
        return self.search.route(Attempt(self.buttons, 0, scene=0, x=0, y=0, outcome="clear"))
