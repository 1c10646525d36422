import pytest
from hypothesis import given
from hypothesis import strategies as st

from fctui.core.analysis.history import History
from fctui.core.analysis.hotspots import HotspotTally
from tests.support.waiting import episode_line

ENDINGS = st.tuples(
    st.sampled_from("ab"), st.sampled_from(["clear", "death", "stagnation"]), *[st.integers(0, 200)] * 3
)


@given(st.lists(ENDINGS, max_size=30))
def test_the_tally_agrees_with_counting_by_the_definition(endings):
    counts = [((level, outcome, *(x // 32 for x in positions)), 1) for level, outcome, *positions in endings]
    tally = HotspotTally(32, ["clear"], counts)
    spots = tally.hotspots()
    assert sum(spot.count for spot in spots) == sum(ending[1] != "clear" for ending in endings)
    assert [spot.count for spot in spots] == sorted((spot.count for spot in spots), reverse=True)
    for spot in spots:
        here = [ending for ending in endings if ending[0] == spot.level]
        ended = [ending[1] for ending in here if ending[3] // 32 * 32 == spot.start and ending[1] != "clear"]
        reached = [e for e in here if min(e[2:4]) // 32 <= spot.start // 32 <= max(e[2:]) // 32]
        assert spot.causes == {cause: ended.count(cause) for cause in ended}
        assert spot.failure_rate == pytest.approx(len(ended) / len(reached))


def history_of(tmp_path, *lines):
    (log := tmp_path / "log").write_text("".join(lines))
    history = History(log)
    history.update()
    return history


def test_a_restart_counts_only_in_the_buckets_that_it_entered(tmp_path):
    history = history_of(
        tmp_path,
        episode_line(timesteps=1, end_pos=40),
        episode_line(timesteps=2, end_pos=500),
        episode_line(timesteps=3, start="restart", start_pos=400, end_pos=900, outcome="clear"),
    )
    window = history.window(32)
    assert {spot.start: spot.failure_rate for spot in window.hotspots} == {32: 1 / 2, 480: 1 / 2}
    assert window.endings == {"death": 2}
    assert history.curve("success", 1) == [(2, 0.0)]


def test_a_resume_from_an_earlier_checkpoint_draws_one_curve(tmp_path):
    first = [episode_line(timesteps=step, end_pos=step) for step in (100, 200, 300)]
    second = [episode_line(timesteps=step, end_pos=7, attempt=2) for step in (150, 250)]
    assert history_of(tmp_path, *first, *second).curve("max_pos", 50) == [(100, 100), (150, 7), (250, 7)]


def test_the_failures_that_end_first_draw_no_fall(tmp_path):
    # 128 consoles start together. Each time 8 fail early, and the rest clear at the same step.
    lines = [
        episode_line(timesteps=32_000 * wave + step, outcome=outcome)
        for wave in range(4)
        for step, outcome in [(10_000, "death")] * 8 + [(32_000, "clear")] * 120
    ]
    assert history_of(tmp_path, *lines).curve("success", 400) == [
        (32_000 * n, 120 / 128) for n in (1, 2, 3, 4)
    ]


def test_windows_by_episodes_and_by_time(tmp_path):
    history = history_of(tmp_path, *(episode_line(timesteps=n, time=10 * n, end_pos=n) for n in range(10)))
    assert history.window(32, episodes=2).mean_max_pos == 8.5
    assert history.window(32, seconds=25).episodes == 3


def test_an_episode_that_is_sent_back_or_cut_off_counts_where_that_happened(tmp_path):
    history = history_of(
        tmp_path,
        episode_line(timesteps=1, outcome="stagnation", end_pos=384, max_pos=1284, sent_back=True),
        episode_line(timesteps=2, outcome="death", end_pos=700, max_pos=1284, sent_back=True),
        episode_line(timesteps=3, outcome="stagnation", end_pos=510, max_pos=600),
        episode_line(timesteps=4, outcome="death", end_pos=100, max_pos=190),
    )
    assert {spot.start: spot.causes for spot in history.window(32).hotspots} == {
        1280: {"sent_back": 2},
        576: {"stagnation": 1},
        96: {"death": 1},
    }
    assert [episode.end_pos for episode in history.ended_in("1-1", 1280, 1312, 9)] == [700, 384]
