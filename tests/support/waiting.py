import json
import time

# A run of two small rollouts, with short episodes.
TINY = (
    *("--num-envs", 4, "--n-steps", 32, "--total-timesteps", 256),
    *("--max-episode-steps", 25, "--eval-episodes", 2),
)
SMALL = (*TINY, "--threads", 1, "--no-tensorboard")


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def episode_line(**keys):
    keys = {"level": "1-1", "outcome": "death", "start": "level", "start_pos": 0, "attempt": 1} | keys
    keys.setdefault("max_pos", keys.get("end_pos", 0))
    return json.dumps(keys | {"metrics": {"mario_x": keys.get("end_pos", 0)}}) + "\n"
