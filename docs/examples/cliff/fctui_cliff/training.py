"""The training loop, and all that it tells the run folder."""

from contextlib import closing
from pathlib import Path
from random import Random

import msgspec

from fctui.trainer import CheckpointStore, Recorder, Session, build
from fctui_cliff import world
from fctui_cliff.agent import NAMES, Agent, Walk, read_agent, untrained
from fctui_cliff.evaluation import score_of
from fctui_cliff.settings import Settings

SAVE_STEPS = 20_000


def train(session: Session) -> None:
    settings, status = build(Settings, session.config.settings), session.status
    store = CheckpointStore(session, NAMES)
    resumed = store.resume(read_agent)
    agent = resumed or _first_agent(settings)
    status.best = score_of(read_agent(store.best_file)) if store.best_file.exists() else None
    session.save = lambda: _save(session, store, agent)
    session.begin(agent.timesteps, _file_name(resumed) if resumed else None, "cpu", {})

    random = Random(f"{settings.seed} {agent.timesteps}")
    with closing(Recorder(session.run.path)) as recorder:
        while session.keep_going() and agent.timesteps < status.total_timesteps:
            live = session.config.settings  # `fctui runs set` changes these
            walk = agent.walk(random, live["epsilon"], live["learning_rate"])
            status.timesteps = agent.timesteps = agent.timesteps + len(walk.squares) - 1
            recorder.add(session.log_episode(_episode(walk, agent.timesteps)), walk)
            if agent.timesteps >= status.saved_timesteps + SAVE_STEPS:
                session.save()
    session.save()


def _first_agent(settings: Settings) -> Agent:
    if settings.init_from is None:
        return untrained(settings.wind)
    return msgspec.structs.replace(read_agent(Path(settings.init_from)), wind=settings.wind)


def _file_name(agent: Agent) -> str:
    return f"step_{agent.timesteps}.table"


def _save(session: Session, store: CheckpointStore, agent: Agent) -> None:
    data, score, best = msgspec.json.encode(agent), score_of(agent), session.status.best
    store.save(_file_name(agent), agent.timesteps, data)
    session.log_scalars({"eval/goal_rate": score.success_rate})
    if best is None or (score.success_rate, score.mean_max_pos) > (best.success_rate, best.mean_max_pos):
        store.save_best(data, score)
        session.status.best = score


def _episode(walk: Walk, timesteps: int) -> dict[str, object]:
    """Hotspots, curves and findings are made from these keys."""
    return {
        "timesteps": timesteps,
        "level": "ledge",
        "outcome": walk.outcome,
        "start": "level",
        "start_pos": 0,
        "end_pos": walk.squares[-1] % world.WIDTH,
        "max_pos": walk.furthest,
        "episode_reward": walk.reward,
        "episode_length": len(walk.squares) - 1,
    }
