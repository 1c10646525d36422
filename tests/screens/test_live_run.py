import pytest

from fctui.core.control import jobs
from fctui.core.launch.plan import plan_start
from tests.support.folders import log_episodes, make_run, reconfigure
from tests.support.user import asynchronous, cockpit

pytestmark = pytest.mark.slow


@asynchronous
async def test_keys_change_the_bucket_size_the_window_and_the_level(runs_dir):
    run = make_run(runs_dir, "run")
    log_episodes(run, 150, "death", 70)
    log_episodes(run, 30, "stagnation", 100, metrics={"stagnation_event": "backtrack"})
    log_episodes(run, 20, "clear", 400)
    async with cockpit(runs_dir, (160, 48)) as user:
        await user.press("enter")
        await user.sees("last 200 episodes · x in buckets of 32", "150 (75%)", "█ death 150", "▒ stuck 30")
        await user.sees_like(r"64–95 +150 +75% \S+ +death.*\n.*96–127 +30 +60% \S+ +stuck")
        await user.sees_like(r"going back +\S+ +15% +30")
        await user.press("b")
        await user.sees_like(r"64–127 +180 +90% \S+ +death 83% +stuck 17%")
        await user.press("B", "W")
        await user.sees("last 50 episodes · x in buckets of 32", "30 (60%)")
        await user.press("w", "w", "w", "w")
        await user.sees("last minute", "█ death 11")

        assert "l level" not in user.screen
        log_episodes(run, 2, "time_limit", 10, level="1-2")
        await user.sees("Hotspots in 1-1 (1 of 2)", "l level")
        await user.press("l")
        await user.sees("Hotspots in 1-2 (2 of 2)", "░ out of steps 2")


@asynchronous
async def test_a_run_whose_position_is_a_score_says_so(runs_dir):
    log_episodes(reconfigure(make_run(runs_dir, "run"), "1-1", facts={"axis": "score"}), 3, "death", 70)
    async with cockpit(runs_dir) as user:
        await user.press("enter")
        await user.sees("Furthest score: 70", "score in buckets")


@asynchronous
async def test_a_half_written_line_is_waited_for_and_a_broken_one_counted(runs_dir):
    run = make_run(runs_dir, "run")
    log_episodes(run, 2, "death", 70)
    async with cockpit(runs_dir) as user:
        await user.press("enter")
        await user.sees("[1 overview]", "2 episodes")
        with run.episode_log.open("a", buffering=1) as log:
            print('not json\n{"attempt": 1, "timesteps": 900, ', end="", file=log, flush=True)
            await user.sees("2 episodes, 1 broken line skipped")
            print('"outcome": "death", "level": "1-1"}', file=log)
        await user.sees("3 episodes, 1 broken line skipped")


@asynchronous
async def test_the_log_holds_still_while_scrolled_back(runs_dir):
    run = make_run(runs_dir, "run")
    run.train_log.write_text("".join(f"line {n:03}\n" for n in range(100)))
    async with cockpit(runs_dir) as user:
        await user.press("enter", "4")
        await user.sees("line 099")
        await user.press("home")
        with run.train_log.open("a") as log:
            log.write("the latest\n")
        log_episodes(run, 1, "death", 1)
        await user.sees("1 episode", "line 000", "End follows")
        await user.press("end")
        await user.sees("the latest")


@asynchronous
async def test_every_page_survives_any_size_and_odd_numbers(runs_dir):
    run = make_run(runs_dir, "run", time_shares={"emulate": 0.75, "learn": 0.25})
    log_episodes(run, 1, "death", -40, episode_reward=1e17)
    log_episodes(run, 20, "death", 5e8)
    async with cockpit(runs_dir) as user:
        await user.press("enter")
        await user.sees("[1 overview]", "death 21")
        for size in ((8, 4), (30, 12), (250, 70), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.type("234")
            await user.press("1")
        await user.press("3")
        await user.sees_like(r"Where the time goes.*\n.*emulate \S+ +75%")


@asynchronous
async def test_keys_pause_resume_stop_and_extend_a_run(runs_dir, toy_trainer):
    run = jobs.launch(plan_start(toy_trainer, {}, runs_dir, name="climb"))
    async with cockpit(runs_dir) as user:
        await user.sees_like(r"climb +● running +\d+ +\d+/s +\d+\w+")
        await user.press("enter", "p")
        await user.sees("‖ paused", "c resume")
        await user.press("c")
        await user.sees("● running", "p pause")
        await user.press("s")
        await user.sees("■ stopped")

        await user.press("e")
        await user.type("1")
        await user.press("enter")
        await user.sees("✗ climb has done")
        total = run.status().timesteps + 50
        await user.press("ctrl+u")
        await user.type(str(total))
        await user.press("enter")
        await user.sees("✓ finished")
        assert run.status().timesteps == total
        await user.sees_no("c resume")

        await user.press("e", "enter")  # the suggestion is twice the total
        await user.until(lambda: run.status().timesteps > total)


@asynchronous
async def test_restart_episodes_count_in_the_hotspots_alone_and_the_panels_say_so(runs_dir):
    run = make_run(runs_dir, "run")
    log_episodes(run, 6, "death", 200, start="hotspot", start_pos=150)
    async with cockpit(runs_dir, (160, 48)) as user:
        await user.press("enter")
        await user.sees("[1 overview]", "█ death 6", "that began mid-level", "no episodes yet")
        log_episodes(run, 1, "death", 70)
        log_episodes(run, 3, "clear", 400)
        log_episodes(run, 2, "death", 40, level="1-2", start="hotspot", start_pos=35)
        await user.sees_like(r"1-1 192–223 +6 +67%(?s:.*)1-1 64–95 +1 +25%")
        await user.sees_like(r"clear \S+ +75% +3.*\n.*death \S+ +25% +1")
        await user.sees("4 episodes", "from the level's start")
        await user.press("l")
        await user.sees("Hotspots in 1-2", "█ death 2")
