"""The keys that act on a run, and when each applies."""

from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding

from fctui.core.runs.folder import NO_STEP_LIMIT
from fctui.core.runs.run_list import RunInfo
from fctui.widgets.base.keys import named_key

if TYPE_CHECKING:
    from fctui.core.trainers.descriptor import Trainer

_key = partial(named_key, "run")

RUN_KEYS = [
    _key("v", "levels", "Show a grid of the levels, by success rate"),
    _key("m", "map", "Show the hotspots on the level's map, and their episodes"),
    _key("r", "replay", "Watch the best checkpoint play"),
    _key("V", "gallery", "Show how the agent changed over the run"),
    _key("s", "stop", "Save a checkpoint and end the run"),
    _key("p", "pause", "Pause the run, and free its cores"),
    _key("c", "resume", "Continue a paused or ended run"),
    _key("c", "adopt", "Continue another program's run as a new run", "continue"),
    _key("u", "tune", "Change the settings of the running job", "settings"),
    _key("f", "fork", "Start a new run from a checkpoint, with other settings"),
    _key("e", "extend", "Train further, to a larger total of steps"),
    _key("K", "checkpoints", "List the checkpoints, to evaluate or replay any one"),
    _key("x", "export", "Write a figure, a table or an HTML report"),
    _key("d", "delete", "Delete an ended run's folder, after asking"),
    _key("T", "tensorboard", "Serve TensorBoard on localhost", "TensorBoard", show=False),
    _key("y", "copy", "Copy the command that repeats this training", show=False),
    _key("number_sign", "tag", "Edit the run's tags", show=False),
    _key("N", "annotate", "Edit the run's note", show=False),
]
UNPAUSE = Binding("p", "unpause", "Continue a paused run", show=False, id="run.unpause")
ACTIONS = {key.action for key in (*RUN_KEYS, UNPAUSE)}


def run_keys(*actions: str) -> list[Binding]:
    """Return the bindings of these actions, for a screen that offers only some."""
    return [key for key in RUN_KEYS if key.action in actions]


def applicable_actions(info: RunInfo | None, trainer: "Trainer | None") -> dict[str, bool]:
    if info is None:
        return {}
    status, readable = info.status, info.config is not None
    complete = status.state == "finished" and status.timesteps >= status.total_timesteps
    learns = trainer is None or trainer.learns
    if status.best and status.best.by_search:
        complete |= status.state == "finished" and status.best.success_rate == 1
    return {
        "levels": info.has_levels,
        "replay": info.ours,
        "stop": status.live,
        "pause": status.state == "running",
        "resume": status.state == "paused" or (info.ours and not status.live and not complete),
        "unpause": status.state == "paused",
        "adopt": readable and not info.ours,
        "tune": status.live and info.ours,
        "gallery": info.ours and trainer is not None and bool(trainer.gallery),
        "delete": info.ours and not status.live,
        "extend": info.ours and status.total_timesteps != NO_STEP_LIMIT,
        **dict.fromkeys(("tag", "annotate"), info.ours),
        **dict.fromkeys(("fork", "checkpoints"), readable and learns),
        **dict.fromkeys(("map", "export", "tensorboard", "copy"), readable),
    }
