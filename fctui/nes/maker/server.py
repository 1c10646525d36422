"""The child process behind the profile maker's screen."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image as Pillow

from fctui.core.base import user_state
from fctui.core.base.child_process import Link
from fctui.core.base.errors import InputError
from fctui.core.trainers.replay_protocol import Image
from fctui.nes.actions import parse_buttons
from fctui.nes.emulators.consoles import FRAMES_PER_SECOND, SCREEN_HEIGHT, SCREEN_WIDTH
from fctui.nes.games.catalogue import profile_for
from fctui.nes.games.expressions import Reading
from fctui.nes.games.schema import PROGRESS_KINDS, ProfileFile
from fctui.nes.maker.draft import DraftEditor
from fctui.nes.maker.experiments import cell
from fctui.nes.maker.protocol import (
    Answer,
    Do,
    Done,
    Edit,
    Entry,
    FileExists,
    Frame,
    Narrow,
    Play,
    Request,
    Save,
    Task,
    Use,
)
from fctui.nes.maker.ram_search import RamWatch
from fctui.nes.roms.ines import BUILT_IN_ROM, load_rom

_VALUES = {
    "x": "The player's position from the left, such as ram[0x6D] * 256 + ram[0x86], or camera_x + player_x.",
    "y": "The player's position from the top.",
    "score": "Such as ram[0x20], digits(ram[0x20:0x26]) or bcd(ram[0x20:0x23]).",
    "lives": "Such as ram[0x12].",
    "level": "Any number that changes with the level. A change is a clear.",
    "death": "A condition, such as change(lives) < 0 or ram[0x10] == 2.",
    "clear": "A condition that holds when the level is won.",
}
_KEYS = {
    "progress": f"What is rewarded and mapped: {', '.join(PROGRESS_KINDS)}.",
    "progress_scale": "Positions for each unit of progress. A hotspot is 32 wide.",
    "actions": "The agent's choices, such as -;LEFT;RIGHT;A+RIGHT.",
    "name": "The game's name, which also names the file.",
}
_DRAFTS = "profile-drafts"
_WATCHED_ROWS = 64
_LINGER_FRAMES = 45
"""For how long a condition that held for one moment is still shown."""


def serve(link: Link) -> None:
    server = Server(next(link.requests(str)))
    link.answer(Done(server.greeting, server.unsaved))
    link.serve(Request, server.answer)


class Server:
    def __init__(self, rom_path: str) -> None:
        rom = load_rom(rom_path or None)
        existing = found if (found := profile_for(rom.sha1)) and found.path else None
        self._draft_key = f"{Path.cwd()} {rom.sha1}"
        draft = user_state.recall(_DRAFTS, self._draft_key, ProfileFile)
        self.unsaved = draft is not None
        self._editor = editor = DraftEditor(rom, existing, draft)
        self._watch = RamWatch(editor.console.ram[0])
        self._last_reading: Reading | None = None
        self._shown_for = {"death": 0, "clear": 0}
        if draft:
            self.greeting = ["Restored the draft that you left unsaved. To drop it, leave and discard it."]
        elif existing:
            self.greeting = [f"Editing {existing.path}."]
        elif (verdict := editor.start_verdict) is None or verdict.mended:
            self.greeting = ["Found the way into play. Press f to have the rest proposed."]
        else:
            self.greeting = [
                f"Problem: {verdict.text}.",
                "To record a start, press o, play until the game begins, then press m.",
            ]
        self.greeting += [f"Note: {note}" for note in rom.notes]

    def answer(self, request: Request) -> Answer:
        if isinstance(request, Play):
            return self._play(request)
        self._last_reading, before = None, self._editor.draft
        answer = self._carry_out(request)
        if self._editor.draft != before:  # stored at once, so that a dropped connection loses nothing
            self.unsaved = True
            with suppress(InputError):
                user_state.remember(_DRAFTS, self._draft_key, self._editor.draft)
        if isinstance(answer, Done):
            answer.unsaved = self.unsaved
        return answer

    def _carry_out(self, request: Narrow | Edit | Use | Do | Save) -> Answer:
        match request:
            case Narrow(comparison):
                self._watch.narrow(comparison)
                return Done([f"Addresses left: {len(self._watch.addresses)}."])
            case Edit(name, text):
                return self._edit(name, text.strip())
            case Use(name, address):
                if name not in _VALUES:
                    raise InputError(f"{name} takes no address; choose another line with Tab")
                value = f" == {self._editor.console.ram[0, address]}" if name in self._shown_for else ""
                done = self._edit(name, cell(address) + value)
                mended = self._editor.mend_wrapping(name) if name in ("x", "y") else []
                return Done(list(map(str, mended))) if mended else done
            case Do(task):
                return Done(self._do(task))
            case Save(replace):
                return self._save(replace)

    def _do(self, task: Task) -> list[str]:
        editor = self._editor
        match task:
            case "forget":
                self._watch.forget()
                return ["Watching all of RAM. Play, then say how the value changed."]
            case "power_on":
                editor.power_on()
                return ["Recording from power-on. Play until an episode should begin, then press m."]
            case "mark_start":
                return [f"Episodes now begin here, {editor.mark_start()} frames after power-on."]
            case "to_start":
                editor.to_start()
                return ["Back where episodes begin."]
            case "propose":
                found = ", ".join(editor.propose()) or "no new value"
                goal = [f"The goal is {editor.goal}."] if editor.goal else []
                advice = "Play to see that the values follow the game, then press t."
                return [f"Found {found}. {advice}", *goal, *map(str, editor.proposal_verdicts)]
            case "test":
                trial = editor.test()
                return [*trial.baselines, *(str(verdict) for verdict in trial.verdicts if not verdict.mended)]
            case "discard":
                user_state.forget(_DRAFTS, self._draft_key)
                self.unsaved = False
                return []

    def _edit(self, name: str, text: str) -> Done:
        with self._editor.editing() as draft:
            if name in _VALUES:
                _set_value(draft, name, text)
            elif not text:
                raise InputError(f"{name} needs a value")
            else:
                setattr(draft, name, _number(text) if name == "progress_scale" else text)
        return Done([f"{name} is now {text or 'unset'}."])

    def _save(self, replace: bool) -> Answer:
        path, rom = self._editor.usual_path, self._editor.rom
        if path.exists() and not replace:
            return FileExists(str(path))
        self._editor.save(path)
        self._do("discard")
        settings = {"game": str(path)} | ({} if rom.path == BUILT_IN_ROM else {"rom": str(rom.path)})
        return Done([f"Saved {path}."], settings=settings)

    def _play(self, request: Play) -> Frame:
        editor = self._editor
        if request.frames:
            editor.play(parse_buttons("+".join(request.buttons)), request.frames)
        reading = self._last_reading = editor.profile.read(editor.console.memory, self._last_reading)
        for name, left in self._shown_for.items():
            self._shown_for[name] = _LINGER_FRAMES if reading[name][0] else max(0, left - request.frames)
        entries = self._entries(reading)
        scale = min(1, request.width / SCREEN_WIDTH, request.height / SCREEN_HEIGHT)
        size = max(2, round(SCREEN_WIDTH * scale)), max(2, round(SCREEN_HEIGHT * scale) // 2 * 2)
        picture = Pillow.fromarray(editor.console.screen(0)).resize(size, Pillow.Resampling.BOX)
        watched = self._watch.rows(request.first_watched, _WATCHED_ROWS)
        rate = FRAMES_PER_SECOND[editor.timing]
        return Frame(Image(*size, picture.tobytes()), rate, entries, watched, len(self._watch.addresses))

    def _entries(self, reading: Reading) -> list[Entry]:
        draft, entries = self._editor.draft, []
        for name, about in _VALUES.items():
            now: Any = reading[name][0] if name in draft.values else ""
            if name in self._shown_for and name in draft.values:
                now = "YES" if self._shown_for[name] else "no"
            entries.append(Entry(name, str(draft.values.get(name, "")), str(now), about))
        actions = self._editor.profile.actions
        texts = {"progress_scale": f"{draft.progress_scale:g}", "actions": actions}
        return entries + [Entry(key, texts.get(key) or getattr(draft, key), "", _KEYS[key]) for key in _KEYS]


def _set_value(draft: ProfileFile, name: str, text: str) -> None:
    """Conditions go last, so that they can use any other value."""
    if text:
        draft.values[name] = text
    else:
        draft.values.pop(name, None)
    draft.values = dict(sorted(draft.values.items(), key=lambda item: item[0] in ("death", "clear")))
    if draft.progress == "novelty" and text and name in ("x", "score"):
        draft.progress = "right" if name == "x" else "score"
    if name == "lives" and text and "death" not in draft.values:
        draft.values["death"] = "change(lives) < 0"


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"progress_scale takes a number, not {text!r}") from None
