"""Train one agent for each level, in turn, each to a clear rate or a time limit.

Each level is an ordinary run, named NAME-LEVEL. Ctrl-C or `fctui runs stop NAME` stops the campaign;
the same command, or `fctui runs resume NAME`, resumes it. A new campaign is --guided if the game allows that,
unless you give --no-guided. With --queue or --cluster, as many levels train at once as there is room for.
"""

import argparse
from dataclasses import replace

from fctui.cli.shared.output import print_json, print_notes, print_progress, print_table
from fctui.cli.shared.parsing import argument
from fctui.cli.shared.queue_flags import CLUSTER, DETACH, QUEUE, cluster_of, time_limit_flag
from fctui.cli.shared.run_summary import summary_of
from fctui.cli.shared.training import display_for, settings_flags, settings_from, train_here
from fctui.cli.train import NES_CONFIG_HELP
from fctui.core.base.errors import InputError
from fctui.core.base.text import counted, short_count, short_duration
from fctui.core.control import queueing
from fctui.core.launch.campaign import Campaign
from fctui.core.launch.campaign_process import CampaignProcess
from fctui.core.runs.folder import NO_STEP_LIMIT, Config, campaign_runs, checked_name
from fctui.core.trainers.settings import Values
from fctui.nes.descriptor import TRAINER

DEFAULTS = {"level": "all", "stop_at_clear_rate": 0.9, "total_timesteps": NO_STEP_LIMIT}
SHARED_SETTINGS = ("timing", "observation_type", "action_set")
"""What `auto` stood for in the first level holds for all, so that the agents can play one game together."""


ARGUMENTS = [
    argument("--name", default="campaign", help="default: campaign"),
    DETACH,
    QUEUE,
    CLUSTER,
    time_limit_flag(
        "for each level (default: 240). Here --level defaults to all, --stop-at-clear-rate to 0.9,"
        " and --total-timesteps to no limit",
        default=240,
    ),
    *settings_flags(TRAINER, NES_CONFIG_HELP),
]


def run(args: argparse.Namespace) -> None:
    values = DEFAULTS | settings_from(args, TRAINER)
    prepared = TRAINER.prepare(values, None)
    if not (levels := prepared.settings["level"]):
        raise InputError("a campaign needs a game profile that lists levels; give one with --game")
    for name, field in TRAINER.fields.items():
        if field.output and "/" in str(values.get(name)) and "," in levels:
            raise InputError(f"every level would write the same {field.flag}; give a name with no folder")
    campaign = Campaign(
        checked_name(args.name), TRAINER, values, levels.split(","), args.runs_dir, args.time_limit
    )
    stored = list(campaign_runs(campaign.name, args.runs_dir).values())
    if stored and prepared.facts["rom_sha1"] not in [config.facts.get("rom_sha1") for config in stored]:
        raise InputError(
            f"the campaign {campaign.name} is of another ROM ({stored[0].subject}); give that --rom to"
            " continue it, or another --name to begin a new one"
        )
    campaign = replace(campaign, defaults=_defaults_of(campaign, stored))
    process = CampaignProcess(args.runs_dir, campaign.name)
    words = [word for word in args.argv if word != "--detach"]
    queued = bool(args.queue or args.cluster)
    # Every level is checked before the first one starts. If only live ones are left, that is refused.
    unfinished = list(campaign.remaining(without_live=queued)) or list(campaign.remaining())
    if unfinished and queued:
        cluster = cluster_of(args)
        with process.running_here(words):
            for plan, seconds in unfinished:
                queueing.enqueue(plan, args.runs_dir, seconds, cluster)
        print_progress(f"Queued {counted(len(unfinished), 'level')} of {campaign.name}; `fctui` shows them")
    elif unfinished and args.detach:
        process.detach(words)
        print_progress(f"The campaign {campaign.name} goes on detached; `fctui` shows it")
    elif unfinished:
        with process.running_here(words):
            _train(campaign, args)
    else:
        print_progress(f"The campaign {campaign.name} has nothing left to train; another --name begins anew")
    if args.json or not (unfinished and (args.detach or queued)):
        _report(campaign, args.json)


def _train(campaign: Campaign, args: argparse.Namespace) -> None:
    for plan, seconds in campaign.remaining():
        with display_for(args) as display:
            for remark in plan.remarks if plan.previous else ():
                display.say(remark)
            status = train_here(plan, seconds, display)
        if status.state != "finished":
            print_progress("The campaign is stopped; the same command resumes it")
            break


def _defaults_of(campaign: Campaign, stored: list[Config]) -> Values:
    """Return what a stored campaign began with, or else whether a new one can be guided."""
    if stored:
        first = stored[0].settings
        guided = all(config.settings.get("guided") for config in stored)  # the user may have guided one level
        return {name: first[name] for name in SHARED_SETTINGS} | {"guided": guided}
    if "guided" in campaign.values:
        return {}
    try:
        TRAINER.prepare(campaign.values | {"guided": True}, None)
    except InputError as error:
        print_notes([f"the campaign is not guided, as {error}"])
        return {}
    return {"guided": True}


def _report(campaign: Campaign, as_json: bool) -> None:
    runs = {level: run for level in campaign.levels if (run := campaign.run_of(level)).exists}
    guided = {level: bool(run.config().settings.get("guided")) for level, run in runs.items()}
    if as_json:
        print_json(
            [{"level": level, "guided": guided[level]} | summary_of(run) for level, run in runs.items()]
        )
        return
    table = [("LEVEL", "STATE", "CLEAR RATE", "FURTHEST X", "STEPS", "TIME", "GUIDED")]
    for level, run in runs.items():
        status = run.status()
        best = (
            (f"{status.best.success_rate:.0%}", f"{status.best.mean_max_pos:.0f}")
            if status.best
            else ("", "")
        )
        effort = short_count(status.timesteps), short_duration(status.elapsed)
        table.append((level, status.state, *best, *effort, "yes" if guided[level] else "no"))
    print_table(table)
