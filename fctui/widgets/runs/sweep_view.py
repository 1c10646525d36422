"""A sweep's trials as a table, and the settings that mattered."""

from fctui.core.base.text import long_number
from fctui.core.sweeps.ranking import Influence, RankedTrial, value_text
from fctui.core.sweeps.spec import Spec
from fctui.widgets.base.row_list import RowList
from fctui.widgets.base.spans import Line, Span, fit, meter, percent
from fctui.widgets.base.status_styles import state_label

_ENDS: dict[str, Span] = {"done": ("✓ done", "primary"), "pruned": ("✂ pruned", "muted")}


class TrialList(RowList[RankedTrial]):
    spec: Spec | None = None

    def key(self, item: RankedTrial) -> int:
        return item.trial.number

    def rows(self, items: list[RankedTrial], width: int) -> tuple[str, list[Line]]:
        assert self.spec is not None
        spec, scores = self.spec, [score for each in self.items for score in each.scores]
        widths = {
            name: 2 + max(len(name), *(len(value_text(each.trial.values[name])) for each in self.items))
            for name in spec.varied
        }
        remarks = max(len(each.trial.cause[:20]) for each in self.items)
        room = max(8, min(40, width - 27 - sum(widths.values()) - remarks))
        ends = min(scores, default=0), max(scores, default=0)
        lines: list[Line] = []
        for each in items:
            state, style = _ENDS.get(each.state) or state_label(each.state)
            start = "start" if spec.start and each.trial.number == 1 else ""
            values = "".join(fit(value_text(each.trial.values[name]), size) for name, size in widths.items())
            lines.append(
                [
                    (f"{each.trial.number:>4} ", "bold"),
                    (fit(state, 10), style),
                    (fit("" if each.mean is None else long_number(each.mean), 9, "right") + " ", "bold"),
                    *_spread(each, *ends, room),
                    (f"  {values}", ""),
                    (start or each.trial.cause, "muted"),
                ]
            )
        seeds = f"over {len(spec.seeds)} seeds" if len(spec.seeds) > 1 else ""
        names = "".join(fit(name.replace("_", "-"), size) for name, size in widths.items())
        goal = fit(spec.goal.rpartition("/")[2], 9, "right")
        return f"   # state     {goal} {fit(seeds, room)}  {names}", lines


def _spread(trial: RankedTrial, low: float, high: float, width: int) -> Line:
    """Draw a line from the worst seed to the best, with the mean marked, on the whole sweep's scale."""
    if trial.mean is None:
        return [(" " * width, "")]
    first, mean, last = (
        round((score - low) / (high - low or 1) * (width - 1))
        for score in (min(trial.scores), trial.mean, max(trial.scores))
    )
    whisker = "─" * (mean - first) + "●" + "─" * (last - mean)
    return [("·" * first, "faint"), (whisker, "bold secondary"), ("·" * (width - 1 - last), "faint")]


def influence_lines(influences: list[Influence], spec: Spec, width: int) -> list[Line]:
    if not influences:
        notice = " Which settings mattered will show here, once a few trials have ended."
        return [[(notice, "muted")]] if spec.varied else []
    names = max(len(each.setting) for each in influences) + 2
    lines: list[Line] = [
        [(" What mattered", "bold"), (f"  share of the variance, and mean {spec.goal} by value", "muted")]
    ]
    for each in influences:
        best = (min if spec.minimise else max)(each.bands, key=lambda band: band.mean)
        line: Line = [
            (" " + fit(each.setting.replace("_", "-"), names), ""),
            *meter(each.share, 10, "primary"),
            (f" {percent(each.share):>4}  ", "bold"),
        ]
        bands: Line = []
        for band in each.bands:
            star, style = ("*", "bold success") if band is best and each.share > 0 else ("", "")
            bands += [(f"{band.label} → ", "muted"), (f"{long_number(band.mean)}{star}   ", style)]
        together = names + 18 + sum(len(text) for text, _ in bands) <= width + 3
        lines += [line + bands] if together else [line, [("   ", ""), *bands]]
    return lines
