"""The flags that say where a run starts, and for how long."""

import argparse

from fctui.cli.shared.parsing import Argument, argument, number_flag, switch
from fctui.core.control import queueing
from fctui.core.launch.plan import Plan

DETACH = switch("--detach", help="run in the background, and return at once")
QUEUE = switch("--queue", help="start detached, once its cores and memory are free")


def time_limit_flag(about: str = "then save and end", default: float | None = None) -> Argument:
    return number_flag(
        "--time-limit", kind="number", at_least=0.1, default=default, metavar="SECONDS", help=about
    )


CLUSTER = argument(
    "--cluster",
    metavar="ADDRESS",
    help="queue it for a Ray cluster: its dashboard, or a name from your config",
)


QUEUE_FLAGS = [QUEUE, CLUSTER, time_limit_flag()]


def cluster_of(args: argparse.Namespace) -> str | None:
    """Return the address of `--cluster`, after checking that it answers and shares the runs directory."""
    if not args.cluster:
        return None
    from fctui.core.cluster.preflight import check_cluster

    return check_cluster(args.cluster, args.runs_dir)


def queue_plan(plan: Plan, args: argparse.Namespace) -> str:
    """Queue a planned run, and return the message for the user."""
    cluster = cluster_of(args)
    needs = queueing.needs_of(plan, args.runs_dir, cluster)
    queueing.enqueue(plan, args.runs_dir, args.time_limit, cluster, needs)
    where = f" for {cluster}" if cluster else ""
    return f"Queued {plan.run.name}{where}, which needs {needs}; `fctui` shows it"
