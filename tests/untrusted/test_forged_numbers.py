"""Files whose checksums are right, and whose numbers are not."""

from contextlib import closing

import msgspec
import pytest

from fctui.core.analysis import level_map
from fctui.core.base.errors import InputError
from fctui.core.trainers.settings import build
from fctui.nes.blueprints import POLICY_PRESETS, blueprint_for
from fctui.nes.env.batch import BatchEnv
from fctui.nes.env.game_setup import set_up
from fctui.nes.env.gymnasium_spaces import observation_space
from fctui.nes.settings import Settings
from tests.untrusted import forgery, parsers


@pytest.mark.parametrize(("side", "is_used"), [(9, True), (0, False), (1 << 20, False)])
def test_a_cached_picture_needs_a_sensible_size(theirs, side, is_used):
    (run := theirs("nes")).cache.mkdir()
    picture = level_map.LevelMap(level_map._PNG_START + side.to_bytes(4, "big") * 2, 0, 99)
    level_map._cache_file(run, "1-1").write_bytes(msgspec.msgpack.encode(picture))
    assert (level_map.cached_map(run, "1-1") == picture) is is_used


@pytest.mark.parametrize("changes", [{"rate": "nan"}, {"elapsed": "inf"}, {"timesteps": 10**400}])
def test_a_status_with_a_wild_number_is_a_damaged_one(fctui, theirs, changes):
    forgery.edit(theirs("nes").status_file, **changes)
    assert "has a number" in fctui("runs", "show", "theirs").out


@pytest.mark.parametrize(
    "changes", [{"emulator": "a"}, {"idle_frames": 1 << 30}, {"start": {"writes": [[1 << 20, 0]]}}]
)
def test_a_recording_cannot_reach_past_the_console(fctui, theirs, changes):
    forgery.put_recording(theirs("nes").path, forgery.merged(forgery.first_recording("nes"), **changes))
    assert "damaged" in fctui("runs", "clip", "theirs", "a.gif", "--episode", 1, code=2).err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": {"observation_type": "gray_ram"}}, "must observe tiles"),
        ({"blueprint": {"lstm_size": 8}}, "no LSTM"),
        ({"settings": {"action_set": "A;B;UP;DOWN;LEFT;RIGHT;START"}}, "which the teacher of 1-1 has"),
    ],
)
def test_a_resume_checks_the_copies_of_its_teachers(runs_dir, changes, message):
    with pytest.raises(InputError, match=message):
        parsers.teacher(forgery.merged(forgery.card_of("nes"), **changes))


@pytest.mark.skipif(not parsers.HAS_MUJOCO, reason="needs MuJoCo")
def test_a_frozen_design_is_one_that_a_body_could_learn(runs_dir):
    with pytest.raises(InputError, match="outside -1 to 1"):
        parsers.morph_agents(b"1" + parsers.new_creatures(1)[0] + b"\nagent1/frozen_design 1 -5")


def test_a_deeply_nested_archive_is_a_damaged_one():
    with pytest.raises(InputError, match="damaged"):
        parsers.saved_search(b"\x81\xa1a" + b"\x91" * 100_000)


@pytest.mark.parametrize("name", ["mlp", "mlp_large", "cnn", "mario_dual_lstm", "impala_lstm"])
def test_a_networks_size_is_known_before_it_is_built(name):
    from gymnasium.spaces import Discrete

    from fctui.nes.learn.networks.policies import policy_class_and_kwargs

    preset, values = POLICY_PRESETS[name], {"policy_preset": name, "threads": 1}
    if preset.observation_type:
        values |= {"observation_type": preset.observation_type, "resize": (50, 44)}
    game = set_up(build(Settings, values | {"algo": "rppo" if preset.needs_lstm else "ppo"}))
    with closing(BatchEnv(game, 1)) as env:
        policy_class, keywords = policy_class_and_kwargs(blueprint := blueprint_for(game.settings), env)
        parts = env.observer.parts
        policy = policy_class(
            observation_space(env.observer), Discrete(7), lambda _: 0, ortho_init=False, **keywords
        )
    weights = sum(parameter.numel() for parameter in policy.parameters())
    assert weights / 3 < blueprint.least_weights(part.shape[1:] for part in parts.values()) <= weights
