import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from benchmarks.morph import known_answer as known
from fctui.core.trainers.settings import build
from fctui.morph.agents.sampler import Role
from fctui.morph.learn.collector import Collector
from fctui.morph.learn.device import Device
from fctui.morph.learn.opponents import OPPONENTS_AT_ONCE, Runner
from fctui.morph.learn.ppo import Learner, UpdateSettings
from fctui.morph.learn.rollout import advantages_of
from fctui.morph.learn.training import reward_weights
from fctui.morph.settings import MULTI_AGENT, MULTI_EVO, SELF_PLAY, Settings
from fctui.morph.world.bodies import skeleton
from tests.morph.support import scene, untrained

CPU = Device()


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1, "blas"):
        yield


class Classroom:
    """One agent in seat 0, whose rewards a test may make up."""

    def __init__(self, env_name, count, length, **values):
        self.settings, random = build(Settings, values), np.random.default_rng(0)
        task = scene(env_name, **values)
        self.agent = untrained(task.creatures[0])
        role, seatings = Role(self.agent, sampled=True), {0: [(0, slice(0, count))]}
        self.collector = Collector(task, count, 1, lambda *_: role, seatings, length, random)
        (self.sampler,), self.rollout = self.collector.samplers, self.collector.rollouts[0]
        self.learner = Learner(self.agent, self.settings, {}, CPU, random)

    def collect(self, reward):
        self.collector.collect(lambda _: reward(self.sampler)[None], lambda: True)

    def teach(self, epochs, reward):
        for _ in range(epochs):
            self.collect(reward)
            self.learner.learn(self.rollout, UpdateSettings(self.settings, 1, lambda: True))


def test_two_lanes_fill_each_column_with_its_own_env_and_repeat_with_a_seed(short_episodes):
    task = scene("robo-sumo-ants")
    learner, rival = (Role(untrained(task.creatures[0], seed), sampled=False) for seed in (0, 1))

    def collected():
        def choose_role(seat, env):
            return learner if seat == 0 or 10 <= env < 40 else rival

        seating = [(0, slice(0, 49)), (1, slice(10, 40))]
        collector = Collector(task, 49, 2, choose_role, {0: seating}, 8, np.random.default_rng(0))
        assert len(collector.samplers) == 2
        assert collector.collect(lambda step_result: step_result.dense, lambda: True)
        return collector.rollouts[0]

    rollout = collected()
    assert rollout.width == 79 and rollout.ended[5].all() and rollout.ended.sum() == 79
    for observations, actions in zip(rollout.observations, rollout.actions, strict=False):
        assert actions == pytest.approx(learner.agent.act(observations, None), abs=1e-5)
    assert np.array_equal(rollout.rewards, collected().rewards) and rollout.rewards.all()


def test_the_critic_learns_the_same_on_a_thread_of_its_own():
    rooms = [Classroom("run-to-goal-ant", 4, 4, mini_batch_size=4) for _ in range(2)]
    untaught = rooms[0].learner.state()["value.0.weight"].copy()
    for threads, room in enumerate(rooms, 1):
        room.collect(lambda _: np.ones(4))
        room.learner.learn(room.rollout, UpdateSettings(room.settings, 1, lambda: True, threads=threads))
    first, second = (room.learner.state()["value.0.weight"] for room in rooms)
    assert np.array_equal(first, second) and not np.array_equal(first, untaught)


def test_an_ending_stops_the_advantage_sum():
    rewards, values = np.array([[1], [2], [100]], np.float32), np.zeros((3, 1), np.float32)
    ended, next_values = np.array([[False], [True], [False]]), np.array([[0], [8], [0]], np.float32)
    assert advantages_of(rewards, values, next_values, ended, 0.5, 0.5).ravel().tolist() == [2.5, 6, 100]


@pytest.mark.parametrize(("env_name", "goes_on"), [("run-to-goal-ant", True), ("robo-sumo-ants", False)])
def test_a_time_out_ends_the_advantage_sum(env_name, goes_on, short_episodes):
    """A race's last state keeps its worth. In sumo the time-out is the game's own ending."""
    room = Classroom(env_name, 1, 9, use_reward_scaling=False)
    room.collect(lambda _: np.ones(1))
    assert room.rollout.ended[:, 0].tolist() == [False] * 5 + [True] + [False] * 3
    advantages, returns = room.learner._advantages_and_returns(room.rollout, room.settings)
    last_states = np.array([state for *_, state in room.rollout.last_states])
    worth = room.learner._value_of(last_states)[0] if goes_on else 0
    assert (len(last_states), returns[5, 0]) == (goes_on, pytest.approx(1 + 0.99 * worth, abs=1e-5))

    room.rollout.rewards[6:] = 1000
    changed, _ = room.learner._advantages_and_returns(room.rollout, room.settings)
    assert np.array_equal(changed[:6], advantages[:6]) and (changed[6:] > advantages[6:] + 900).all()


@pytest.mark.slow
@pytest.mark.parametrize("body", ["ant", "evo-ant"])
def test_control_learns_what_is_rewarded(body):
    room = Classroom("run-to-goal-ant", 16, 8, bodies=body, gamma=0, policy_lr=3e-3)
    room.teach(12, lambda sampler: sampler.actions[0][:, 0] - sampler.actions[0][:, 1])
    first, second = room.agent.act(room.sampler.observations[0], None).mean(axis=0)[:2]
    assert first > 0.3 and second < -0.3


@pytest.mark.slow
def test_an_evo_skeleton_and_its_attributes_learn_through_the_return(short_episodes):
    room = Classroom("run-to-goal-evoant", 32, 6, gamma=0.5, policy_lr=5e-3, design_lr=1e-3)

    def reward(sampler):
        designs = sampler.arena.world.seats[0].designs
        return designs[:, 3, 5] - designs[:, 6, 5] + 2 * designs[:, 1, 2]

    room.teach(12, reward)
    designs, _ = room.agent.design(200, np.random.default_rng(0), sampled=True)
    assert designs[:, 3, 5].mean() > 0.75 and designs[:, 6, 5].mean() < 0.25
    assert designs[:, 1, 2].mean() > skeleton(room.agent.creature).first_design[1, 2] + 0.2


@pytest.mark.slow
def test_a_dev_ant_nears_the_best_body_that_brute_force_finds():
    values = {"total_timesteps": 20_480, "min_batch_size": 512, "scale_log_std": 1, "design_lr": 3e-3}
    settings = build(Settings, values | {"bodies": "dev-ant", "num_envs": 32})
    designs = [np.zeros((1, 20)), known.learnt_design(settings, steps=24)[None], known.grid(settings, 2)]
    default, learnt, *corners = known.worth(settings, np.concatenate(designs))
    assert learnt - default > 0.5 * (max(corners) - default) > 0.2


@pytest.mark.parametrize("body", ["dev-bug", "evo-bug"])
def test_an_update_with_torch_gives_the_same_weights(body, short_episodes):
    rooms = [Classroom("run-to-goal-ant", 3, 6, bodies=body, policy_optimizer="SGD") for _ in range(2)]
    for room, device in zip(rooms, (CPU, Device("cpu", torch)), strict=True):
        room.learner = Learner(room.agent, room.settings, {}, device, np.random.default_rng(0))
        room.teach(1, lambda _: np.arange(3.0))
    first, second = (room.agent.weights | room.learner.state() for room in rooms)
    assert first["design.steps"] == 3
    for name, array in first.items():
        assert second[name] == pytest.approx(array, abs=1e-4), name


def test_the_reward_anneals_from_dense_to_sparse_after_the_warm_up():
    settings = Settings(warmup_epochs=10, termination_epoch=100, dense_floor=0)
    assert [reward_weights(settings, epoch) for epoch in (5, 35, 500)] == [(1, 0), (0.75, 0.25), (0, 1)]
    assert reward_weights(Settings(dense_floor=0.5), 10**6) == (0.5, 0.5)
    assert reward_weights(Settings(use_exploration_curriculum=False), 35) == (1, 1)


class Past:
    def draw(self, *_):
        return [object(), object()]

    def nearest(self, wanted, _):
        return [f"epoch {wanted}"]


@pytest.mark.parametrize(
    ("runner_type", "sampling", "learns", "rivals_explore"),
    [
        (MULTI_AGENT, False, [[1, 1], [1, 1]], None),
        (MULTI_AGENT, True, [[1, 0], [0, 1]], False),
        (MULTI_EVO, True, [[1, 0], [0, 1]], True),
        (SELF_PLAY, False, [[1, 1], [1, 1]], None),
        (SELF_PLAY, True, [[1, 1], [1, 0]], False),
    ],
)
def test_who_learns_against_whom(runner_type, sampling, learns, rivals_explore):
    agents = ["first"] if runner_type == SELF_PLAY else ["first", "second"]
    settings = Settings(runner_type=runner_type, use_opponent_sample=sampling, num_envs=2)
    runner = Runner(settings, agents, 2, Past(), None)
    assert runner.learns.tolist() == learns
    for seat, env in np.ndindex(2, 2):
        role = runner.choose_role(seat, env)
        if learns[seat][env]:
            assert role == Role(agents[seat % len(agents)], sampled=True)
        else:
            assert role.agent not in agents and role.sampled == rivals_explore


def test_a_share_of_the_past_opponents_is_untrained():
    settings = Settings(runner_type=SELF_PLAY, use_opponent_sample=True, untrained_share=0.25)
    runner = Runner(settings, ["own"], 2, Past(), np.random.default_rng(0))
    assert 70 < [runner.choose_role(1, 63).agent for _ in range(400)].count("epoch 0") < 130


def test_past_opponents_come_and_go_a_few_at_a_time():
    runner = Runner(Settings(runner_type=SELF_PLAY, use_opponent_sample=True), ["own"], 2, Past(), None)
    playing, met = {}, set()
    for env in [*range(32, 64)] * 5:
        playing[env] = runner.choose_role(1, env)
        met.add(playing[env])
        assert len(set(playing.values())) <= OPPONENTS_AT_ONCE
    assert len(met) > 3 * OPPONENTS_AT_ONCE
