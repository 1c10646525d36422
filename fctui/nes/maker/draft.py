"""Editing the draft of a game's profile: playing, recording the start-up, proposing, testing and saving."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fctui.core.base.errors import InputError, cause_of
from fctui.core.base.files import replacing
from fctui.nes.emulators import choose_emulator
from fctui.nes.emulators.native import NativeConsoles
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.env.startup import find_start, joined
from fctui.nes.games.catalogue import PROFILE_FOLDER
from fctui.nes.games.profile import MAX_START_FRAMES, Profile, compile_profile
from fctui.nes.games.schema import ProfileFile, edited_toml, to_toml
from fctui.nes.maker.experiments import STEPS, RandomPlay
from fctui.nes.maker.position import lone_byte
from fctui.nes.maker.proposal import empty_draft, mend_wrapping, propose, start_table
from fctui.nes.maker.start import StartFinder
from fctui.nes.maker.trial import Trial, try_profile
from fctui.nes.maker.verdicts import Verdict
from fctui.nes.roms.ines import Rom
from fctui.nes.settings import EnvSettings

_TEST_STEPS = 1500


class DraftEditor:
    def __init__(self, rom: Rom, existing: Profile | None = None, draft: ProfileFile | None = None) -> None:
        """Edit `draft`, or else `existing`, or else an empty profile with a guessed start-up."""
        self.rom = rom
        _, self.timing, _ = choose_emulator("native", rom, "auto", existing)
        self.console = NativeConsoles(rom, 1, timing=self.timing, tracked=True)
        self.profile = compile_profile(draft or (existing.file if existing else empty_draft(rom)))
        self._existing = existing
        self._played: list[tuple[int, int]] = []
        """(buttons, frames) since power-on."""
        self.start_verdict: Verdict | None = None
        self.goal = ""
        """What `propose` took for the goal, in words."""
        self.proposal_verdicts: list[Verdict] = []
        self._death_seen: str | int | None = None
        """The formula of a death that fired in the experiments, which play for longer than a trial."""
        if self.draft.start is None:
            inputs, self.start_verdict = StartFinder(rom, self.timing).find()
            with self.editing() as edited:
                edited.start = start_table(inputs)
        self.to_start()

    @property
    def draft(self) -> ProfileFile:
        return self.profile.file

    @property
    def usual_path(self) -> Path:
        slug = re.sub(r"\W+", "-", self.draft.name.lower()).strip("-")[:60] or "game"
        return (self._existing and self._existing.path) or PROFILE_FOLDER / f"{slug}.toml"

    @contextmanager
    def editing(self) -> Iterator[ProfileFile]:
        """Yield a copy of the draft, which replaces it if it compiles."""
        draft = copy.deepcopy(self.draft)
        try:
            yield draft
            self.profile = compile_profile(draft)
        except ValueError as error:
            raise InputError(str(error)) from None

    def play(self, buttons: int, frames: int) -> None:
        self.console.step_all(buttons, frames)
        self._played.append((buttons, frames))

    def power_on(self) -> None:
        self.console.batch.power_on(0)
        self._played = []
        self.play(0, 1)

    def to_start(self) -> None:
        game = self._game()
        start = find_start(game, game.levels[0])
        self.console.restart_all(start, draw=True)
        self._played = [*start.inputs, (0, len(start.route_buttons()) or 1)]

    def mark_start(self) -> int:
        """Make episodes begin at the current frame. Returns the frames since power-on."""
        frames = sum(frames for _, frames in self._played)
        if self.draft.levels or (self.draft.start and self.draft.start.writes):
            raise InputError("this profile's start-up writes to RAM, so change it in the file")
        if frames > MAX_START_FRAMES:
            raise InputError(f"a start-up may last {MAX_START_FRAMES} frames; power on and play it again")
        with self.editing() as draft:
            draft.start = start_table(joined(self._played))
        self.start_verdict = None
        return frames

    def propose(self, say: Callable[[str], None] = lambda _: None) -> list[str]:
        """Run the experiments from the start of an episode. Returns the names of the values found."""
        self.to_start()
        proposal = propose(self._random_play(), self.draft, say)
        new = [name for name in proposal.draft.values if name not in self.draft.values]
        self.profile, self.proposal_verdicts = compile_profile(proposal.draft), proposal.verdicts
        died = (proposal.until <= STEPS).any()
        self._death_seen = proposal.draft.values.get("death") if died else None
        self.goal = proposal.goal.words if proposal.goal else ""
        return new

    def mend_wrapping(self, axis: str) -> list[Verdict]:
        """Give x or y its high byte, if it is one byte that wraps."""
        if lone_byte(self.draft.values.get(axis, "")) is None:
            return []
        with self.editing() as draft:
            return mend_wrapping(self._random_play(), draft, axis)

    def test(self) -> Trial:
        """Try the profile. The verdicts include those of the start and of the last proposal."""
        trial = try_profile(self._game())
        start = [self.start_verdict] if self.start_verdict else []
        said = {verdict.kind for verdict in start if not verdict.mended}
        if self._death_seen and self._death_seen == self.draft.values.get("death"):
            said.add("no_death")
        own = [verdict for verdict in trial.verdicts if verdict.kind not in said]
        return replace(trial, verdicts=[*start, *self.proposal_verdicts, *own])

    def make(self, say: Callable[[str], None]) -> Trial:
        """Propose and test, unattended."""
        say("Finding the position, lives and score by random play")
        self.propose(say)
        say("Trying the profile")
        return self.test()

    def save(self, path: Path, verdicts: Iterable[Verdict] = ()) -> None:
        """Write the profile. A new file begins with the goal and the `verdicts`, as comments."""
        if self._existing and self._existing.text:
            text = edited_toml(self._existing.text, self._existing.file, self.draft)
        else:
            comments = ["A game profile for fctui. After an edit, test it with `fctui profile check`."]
            comments += [f"The goal is {self.goal}."] if self.goal else []
            comments += map(str, verdicts)
            text = to_toml(self.draft, comments)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot write the profile: {cause_of(error)}") from None

    def _random_play(self) -> RandomPlay:
        """Play from the start of an episode, and leave the user's console where it is."""
        game, console = self._game(), NativeConsoles(self.rom, 1, timing=self.timing, tracked=True)
        console.restart_all(find_start(game, game.levels[0]))
        return RandomPlay(self.rom, self.timing, console.save())

    def _game(self) -> Game[EnvSettings]:
        settings = EnvSettings(
            emulator="native", timing=self.timing, max_episode_steps=_TEST_STEPS, observation_type="ram"
        )
        return set_up(settings, self.rom, self.profile)
