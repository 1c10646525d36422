"""The panels of a run's findings (detected problems) and events."""

from collections.abc import Sequence

from fctui.core.analysis.fixes import FIXING_ACTIONS, Finding, first_with_fix, setting_text
from fctui.core.analysis.run_events import RunEvent
from fctui.core.base.text import short_count
from fctui.widgets.base.canvas import Panel
from fctui.widgets.base.spans import Line, centred, fit, width_of, wrap

_SIGNS = {"helped": ("✓", "success"), "trying": ("…", "secondary")}
"""The signs of the findings that are not problems."""


def has_problem(findings: Sequence[Finding]) -> bool:
    return any(finding.kind not in _SIGNS for finding in findings)


class FindingsPane(Panel):
    """Lists each finding with the key that acts on it and, as far as there is room, its evidence."""

    CAPTION = "Findings"
    findings: Sequence[Finding] | None = None
    _remark = ""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def show(self, findings: Sequence[Finding] | None, remark: str) -> None:
        if (findings, remark) != (self.findings, self._remark):
            self.findings, self._remark = findings, remark
            self.caption(f"Findings: {len(findings)}" if findings else "Findings", remark if findings else "")
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.findings:
            return centred("Reading…" if self.findings is None else self._remark, width, height)
        bindings = (binding for _, binding, _, _ in self.screen.active_bindings.values() if binding.tooltip)
        keys = {binding.action: self.app.get_key_display(binding) for binding in bindings}
        fixed = first_with_fix(self.findings)
        headings: list[list[Line]] = []
        details: list[list[Line]] = []
        for finding in self.findings:
            sign, style = ("✗", "error") if finding.grave else _SIGNS.get(finding.kind, ("!", "warning"))
            title: Line = [(fit(f"{sign} {finding.title}", width).rstrip(), f"bold {style}")]
            action = "fix" if finding is fixed else "" if finding.action in FIXING_ACTIONS else finding.action
            offer: Line = (
                [(f"  {keys[action]} ", "bold primary"), (finding.advice, "")] if action in keys else []
            )
            if finding is fixed and offer and width_of(title + offer) > width:
                headings.append([title, offer] if height > 1 else [title + offer])
            else:
                fits = width_of(title + offer) <= width
                headings.append([title + offer if fits and not finding.about_fork else title])
            texts = wrap(finding.evidence, width - 2)
            if finding is fixed and finding.settings:
                settings = " ".join(setting_text(*pair) for pair in finding.settings.items())
                texts += wrap(f"The fix sets {settings}", width - 2)
            details.append([[(f"  {text}", "muted")] for text in texts])

        def lines(explained: int, gap: int = 0) -> list[Line]:
            blocks = (head + details[n] * (n < explained) + [[]] * gap for n, head in enumerate(headings))
            return [line for block in blocks for line in block]

        # The first findings matter most, so the last ones lose their evidence first.
        layouts = (lines(len(headings), gap=1)[:-1], *map(lines, range(len(headings), 0, -1)))
        return next((layout for layout in layouts if len(layout) <= height), lines(0))


def event_list(events: Sequence[RunEvent], width: int, height: int) -> list[Line]:
    """List the latest events, which explains the signs on the curves."""
    return [
        [(event.sign, "bold warning"), (f"{short_count(event.timesteps):>6}  ", "muted"), (event.text, "")]
        for event in events[max(0, len(events) - height) :]
    ]
