"""A run's status as the JSON that commands print."""

from typing import Any

import msgspec

from fctui.core.runs.folder import Run
from fctui.core.runs.lineage import parent_folder
from fctui.core.runs.run_list import RunInfo, read_run


def summary_of(target: Run) -> dict[str, Any]:
    return summary_of_info(read_run(target))


def summary_of_info(info: RunInfo) -> dict[str, Any]:
    config = info.config
    return {
        "name": info.run.name,
        "path": str(info.run.path),
        "trainer": config and config.trainer,
        "subject": info.subject,
        "parent": config and parent_folder(info.run, config),
        **msgspec.to_builtins(info.notes),
        **msgspec.to_builtins(info.status),
        "state": info.state,
        "heartbeat": info.heartbeat,
        "seconds_left": info.seconds_left,
    }
