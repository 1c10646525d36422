"""Packing a morph run's agents and learners into checkpoints."""

from dataclasses import dataclass
from typing import Any

from fctui.core.runs.folder import Best
from fctui.core.worker.lifecycle import Lifecycle
from fctui.core.worker.session import Session
from fctui.morph.checkpoints.format import Card, Checkpoint, Member, open_checkpoint, pack
from fctui.morph.checkpoints.names import CHECKPOINTS
from fctui.morph.learn.opponents import Runner
from fctui.morph.learn.ppo import Learner
from fctui.morph.locate import checkpoint_at
from fctui.morph.settings import SUFFIX
from fctui.morph.world.recordings import Bout
from fctui.morph.world.specs import Scene


def open_lifecycle(session: Session) -> Lifecycle[Checkpoint]:
    return Lifecycle(
        session,
        CHECKPOINTS,
        open_checkpoint,
        score_of=lambda best: best.card.best if best.card.epoch else None,  # an untrained one does not count
        task_of=lambda saved: task_of(saved.card.scene),
        read_parent=checkpoint_at,  # which also reads CompetEvo's files
    )


def task_of(scene: Scene) -> dict[str, object]:
    """Return what a resume can change about the evaluation's games."""
    return {"physics": scene.physics, "reward": scene.reward, "use_parse_reward": scene.goals_count}


@dataclass(frozen=True)
class Checkpoints:
    lifecycle: Lifecycle[Checkpoint]
    scene: Scene
    runner: Runner
    learners: dict[int, Learner]

    def pack(self) -> tuple[str, bytes]:
        timesteps = self.lifecycle.session.status.timesteps
        return f"epoch_{self.runner.epoch:04}_{timesteps}_steps{SUFFIX}", self._bytes(None)

    def save_best(self, best: Best, merit: tuple[float, float], bout: Bout | None) -> None:
        self.lifecycle.save_best(self._bytes(bout, best=best, merit=merit, bout_label="a typical game"), best)

    def _bytes(self, bout: Bout | None, **card_fields: Any) -> bytes:
        session, agents = self.lifecycle.session, self.runner.agents
        card = Card(
            run_id=session.config.id,
            timesteps=session.status.timesteps,
            epoch=self.runner.epoch,
            settings=session.config.settings,
            scene=self.scene,
            members=[
                Member(creature=agent.creature, spec=agent.spec, frozen=index not in self.learners)
                for index, agent in enumerate(agents)
            ],
            **card_fields,
        )
        return pack(card, agents, {index: learner.state() for index, learner in self.learners.items()}, bout)
