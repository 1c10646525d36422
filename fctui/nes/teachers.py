"""What --teachers needs of a run, what it chooses for a new one, and the run's copies of them. No torch."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from fctui.core.base.errors import InputError
from fctui.core.base.files import typed_path
from fctui.core.runs.folder import campaign_runs, runs_directory
from fctui.core.trainers.settings import Values, build, fields_of
from fctui.nes.actions import button_names, parse_action_set, with_actions
from fctui.nes.checkpoints.agents import Agents, campaign_agents, check_alike
from fctui.nes.checkpoints.format import open_checkpoint
from fctui.nes.env.game_setup import Game, set_up
from fctui.nes.settings import EnvSettings, Settings

FOLDER = "teachers"
"""The subfolder of a run that holds a copy of each level's teacher."""
OBSERVATION_TYPE = "tiles_level"
STEPS_PER_LEVEL = 125_000
_TEACHABLE = ("tiles", "tiles_place", OBSERVATION_TYPE)
_FINAL_LEARNING_RATE = 2e-5


def copy_name(level: str) -> str:
    """Return where in a run's folder the copy of a level's teacher is."""
    return f"{FOLDER}/{level.replace('/', '_')}.zip"


def campaign_path(given: str) -> Path:
    """Return RUNS_FOLDER/NAME for a value of --teachers, which is either that or only NAME."""
    return typed_path(given).absolute() if "/" in given else runs_directory() / given


def find_teachers(given: str) -> Agents:
    place = campaign_path(given)
    members = list(campaign_runs(place.name, place.parent))
    if not members or members[0].config().trainer != "nes":
        raise InputError(
            f"--teachers: there is no campaign {place.name!r} in {place.parent};"
            " name one elsewhere as FOLDER/NAME",
            "teachers",
        )
    try:
        agents = campaign_agents(members[0])
    except InputError as error:
        raise InputError(f"--teachers: {error}", "teachers") from None
    _check_networks(agents)
    return agents


def _check_networks(agents: Agents) -> None:
    for checkpoint in agents.values():
        stored, blueprint = checkpoint.card.settings, checkpoint.card.blueprint
        is_mlp = blueprint and blueprint.encoder == "flat" and not blueprint.lstm_size
        if stored.get("observation_type") not in _TEACHABLE or not is_mlp or stored.get("plugin"):
            raise InputError("--teachers must observe tiles, and have no LSTM and no plugin", "teachers")


def student_game(given: Values, agents: Agents) -> Game[Settings]:
    """Set up a new student. By default it has its teachers' game, all their levels and all their actions."""
    first, *_ = agents.values()
    taught = first.game()
    actions = [buttons for agent in agents.values() for buttons in parse_action_set(agent.action_set)]
    values = {name: getattr(taught.settings, name) for name in fields_of(EnvSettings)} | {
        "level": ",".join(agents),
        "observation_type": OBSERVATION_TYPE,
        "action_set": with_actions(first.action_set, actions),
        "policy_preset": "mlp_large",
        "final_learning_rate": _FINAL_LEARNING_RATE,
    }
    values |= {name: value for name, value in given.items() if value != "auto"}
    game = set_up(build(Settings, values), profile=None if given.get("game") else taught.profile)
    total: int = given.get("total_timesteps") or STEPS_PER_LEVEL * len(game.levels)
    decay_steps = game.settings.learning_rate_decay_steps if "learning_rate_decay_steps" in given else total
    settings = replace(game.settings, total_timesteps=total, learning_rate_decay_steps=decay_steps)
    return replace(game, settings=settings)


def check_resume(game: Game[Settings], taught_levels: Collection[str]) -> None:
    """Raise InputError if a level has no teacher, or the run has a plugin."""
    if untaught := [level for level in game.levels if level not in taught_levels]:
        raise InputError(f"--teachers has no agent for level {untaught[0]}", "level")
    if game.settings.plugin:
        raise InputError("a run with --teachers cannot have --plugin", "plugin")


def check_student(game: Game[Settings], agents: Agents) -> None:
    """Raise InputError unless these agents can teach every level of the game."""
    check_resume(game, agents)
    _check_networks(agents)
    settings, card = game.settings, agents[game.levels[0]].card
    if card.rom_sha1 != game.rom.sha1:
        raise InputError("--teachers were trained on another ROM", "rom")
    needed = {name: card.settings.get(name) for name in ("timing", "frame_skip", "frame_stack")}
    needed |= {"observation_type": OBSERVATION_TYPE, "algo": "ppo"}
    for name, value in needed.items():
        if getattr(settings, name) != value:
            raise InputError(f"--teachers needs {fields_of(Settings)[name].flag} {value}", name)
    for level in game.levels:
        if lacking := set(parse_action_set(agents[level].action_set)) - set(game.actions):
            names = ", ".join(map(button_names, sorted(lacking)))
            raise InputError(f"--action-set lacks {names}, which the teacher of {level} has", "action_set")


def stored_teachers(run_folder: Path, levels: tuple[str, ...]) -> Agents:
    """Open a run's copies of the teachers of these levels."""
    agents = {level: open_checkpoint(run_folder / copy_name(level)) for level in levels}
    check_alike(agents)
    return agents
