import pytest
from msgspec.structs import replace

from fctui.core.base.errors import InputError
from fctui.core.control.hotspot_search import HotspotAnswer, give_route
from fctui.core.trainers.replay_protocol import Replay
from tests.support.folders import make_run


def test_a_run_gets_a_copy_of_a_route_only_if_it_can_follow_it(tmp_path):
    run = make_run(tmp_path, "run")
    (route := tmp_path / "found.play").write_text("inputs")
    replay = Replay(trainer="nes", target=str(route))
    answer = HotspotAnswer(
        passable=True, with_action_set=True, missing=[], buttons=[], summary="", replay=replay
    )
    with pytest.raises(InputError, match="its own actions"):
        give_route(run, answer)
    give_route(run, replace(answer, copy_to="plays/found.play"))
    assert (run.path / "plays" / "found.play").read_text() == "inputs"
