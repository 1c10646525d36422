"""What a trainer in another package may import. docs/new-trainer.md has an example."""

from fctui.core.checkpoint_store import CheckpointStore
from fctui.core.checkpoints import CheckpointNames
from fctui.core.errors import InputError
from fctui.core.files import read_json
from fctui.core.needs import Needs
from fctui.core.player import Image, Look, Mode, Opened, Picture, Player, Replay
from fctui.core.recordings import Recorder, recording_of
from fctui.core.run import Best
from fctui.core.session import Session
from fctui.core.settings import build, setting
from fctui.core.trainer import Prepared, Preset, Trainer

__all__ = [
    "Best",
    "CheckpointNames",
    "CheckpointStore",
    "Image",
    "InputError",
    "Look",
    "Mode",
    "Needs",
    "Opened",
    "Picture",
    "Player",
    "Prepared",
    "Preset",
    "Recorder",
    "Replay",
    "Session",
    "Trainer",
    "build",
    "read_json",
    "recording_of",
    "setting",
]
