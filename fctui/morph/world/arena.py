"""A batch of envs of one scene, with their physics, rules and observations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fctui.morph.world.observations import ALL, Rows, observe
from fctui.morph.world.recordings import Bout, pack_poses
from fctui.morph.world.rules import Outcome, StepResult, rules_for
from fctui.morph.world.simulation import MAX_STEPS, Simulation
from fctui.morph.world.specs import Array, Floats, Ids, Scene


class Arena:
    """A batch of envs. One that has ended must be reset before it is stepped again."""

    def __init__(self, scene: Scene, count: int, threads: int, random: np.random.Generator) -> None:
        self.scene, self.count = scene, count
        self.world = Simulation(scene, count, threads, random)
        self._rules = rules_for(self.world)
        self._actions: list[Array] = []
        self._poses = np.zeros((count, MAX_STEPS + 1, self.world.batch.qpos.shape[1]), np.float32)
        self.dense_sums, self.sparse_sums, self.starts, self.positions, self.furthest = np.zeros(
            (5, len(scene.creatures), count)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy or pickle the arena as a new one and the values of its arrays, most of which are MuJoCo's."""
        world = self.world
        state = (world.models, world.flaws, [array.copy() for array in self._state_arrays()])
        return Arena, (self.scene, self.count, world.batch.nthread, world.random), state

    def __setstate__(self, state: tuple[list[Any], dict[int, str], list[Array]]) -> None:
        models, self.world.flaws, arrays = state
        for array, saved in zip(self._state_arrays(), arrays, strict=True):
            array[...] = saved
        self.world.repeat_last_call(models)

    def _state_arrays(self) -> list[Array]:
        seats, batch = self.world.seats, self.world.batch
        parts = [self, self.world, self._rules, *seats, *(seat.symmetry for seat in seats if seat.symmetry)]
        values = [batch.state, batch.warning, *(value for part in parts for value in vars(part).values())]
        return [value for value in values if isinstance(value, np.ndarray) and value.flags.writeable]

    def reset(self, ids: Ids, designs: Sequence[Floats]) -> None:
        self.world.reset(ids, designs)
        self._rules.begin(ids)
        self._poses[ids, 0] = self.world.batch.qpos[ids]
        self.dense_sums[:, ids] = self.sparse_sums[:, ids] = 0
        for index, seat in enumerate(self.world.seats):
            start = self._rules.position(seat)[ids]
            self.starts[index, ids] = self.positions[index, ids] = self.furthest[index, ids] = start

    def observe(self, seat: int, rows: Rows = ALL) -> Floats:
        return observe(self.world, self.world.seats[seat], rows)

    def step(self, actions: Sequence[Array], ids: Ids | None = None) -> StepResult:
        """Step the envs `ids`, or all. `actions` has an array for each seat, with a row for every env."""
        self.control(actions)
        self.world.integrate(ids)
        return self.score_step()

    def control(self, actions: Sequence[Array]) -> None:
        self._actions = [
            action * seat.designs[:, 1:, 5] if seat.creature.kind == "evo" else action
            for seat, action in zip(self.world.seats, actions, strict=True)
        ]
        for seat, action in zip(self.world.seats, self._actions, strict=True):
            seat.ctrl[:] = seat.symmetry.controls(action) if seat.symmetry else action

    def score_step(self) -> StepResult:
        """Compute the step's rewards and outcomes. Call it once after each `world.integrate`."""
        world = self.world
        invalid, step_result = world.blown_up(), self._rules.score_step(self._actions)
        positions = np.array([self._rules.position(seat) for seat in world.seats])
        self._poses[np.arange(self.count), world.steps] = world.batch.qpos
        if world.flaws or invalid.any():
            invalid[list(world.flaws)] = True
            step_result.outcomes[:, invalid] = Outcome.UNSTABLE
            step_result.outcomes[:, list(world.flaws)] = Outcome.BAD_BODY
            step_result.dense[:, invalid] = step_result.sparse[:, invalid] = 0
            step_result.cut_short[invalid] = False
            positions[:, invalid] = self.positions[:, invalid]
            self._poses[invalid, world.steps[invalid]] = self._poses[invalid, world.steps[invalid] - 1]
        self.positions = positions
        np.maximum(self.furthest, positions, out=self.furthest)
        self.dense_sums += step_result.dense
        self.sparse_sums += step_result.sparse
        return step_result

    def bout(self, env: int, outcomes: Sequence[int] = (), stride: int = 2) -> Bout:
        """Return the recording of an env's episode so far, with every `stride`th pose."""
        world, steps = self.world, int(self.world.steps[env])
        return Bout(
            scene=self.scene,
            designs=[seat.designs[env].astype("<f4").tobytes() for seat in world.seats],
            radius=float(world.radii[env]),
            steps=steps,
            stride=stride,
            poses=pack_poses(self._poses[env, steps % stride : steps + 1 : stride]),
            outcomes=[Outcome(outcome).name.lower() for outcome in outcomes],
            flaw=world.flaws.get(env, ""),
        )
