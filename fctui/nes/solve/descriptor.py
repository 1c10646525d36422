"""The descriptor of `fctui solve`. It imports neither NumPy nor torch."""

from fctui.core.trainers.descriptor import Command, Trainer, options
from fctui.core.trainers.lazy import lazy
from fctui.core.trainers.resources import MIB, Needs, usual_needs
from fctui.core.trainers.settings import Values
from fctui.nes.descriptor import TRAINER as NES
from fctui.nes.solve.settings import PRESETS, SolveSettings

_BASE_MEMORY = 200 * MIB


def _needs(settings: Values) -> Needs:
    budget = settings["memory_budget"] * MIB
    return usual_needs(settings, cores=4, memory=_BASE_MEMORY + 2 * budget, disk=budget)  # saving copies it


TRAINER = Trainer(
    name="nes-solve",
    title="NES search",
    command=("solve",),
    settings=SolveSettings,
    presets=PRESETS,
    common_settings=("rom", "level", "whole_game"),
    prepare=lazy("fctui.nes.solve.checks:prepare_search"),
    set_up=NES.set_up,
    find_files=NES.find_files,
    axis=NES.axis,
    bucket_size=NES.bucket_size,
    good_outcomes=("survived",),
    success_label="survival",
    learns=False,
    train="fctui.nes.solve.run:solve",
    evaluate="fctui.nes.solve.evaluation:replay_routes",
    describe=lazy("fctui.nes.solve.evaluation:describe"),
    scores={"solved": "Solved by search"},
    player=NES.player,
    commands={
        "eval": Command(options(SolveSettings, "rom", "level")),
        "replay": Command(
            options(SolveSettings, "rom", "level", "whole_game"), NES.commands["replay"].prepare
        ),
        "play": Command(NES.commands["play"].options, "fctui.nes.solve.commands:prepare_play"),
    },
    level_map="fctui.nes.solve.evaluation:draw_level",
    needs=_needs,
    curves={"search/frontier": "Frontier", "search/cells": "Cells", "search/solved": "Levels solved"},
    goal="search/solved",
)
