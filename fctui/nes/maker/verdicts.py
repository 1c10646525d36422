"""What the profile maker says about its own work."""

from dataclasses import dataclass

RECORD_THE_START = (
    "record the start in the cockpit: press g, then o, play to where episodes should begin, and m"
)


@dataclass(frozen=True)
class Verdict:
    kind: str
    text: str
    """What is wrong, or what was wrong and how it was mended."""
    next_step: str = ""
    """What the user can do about it. Empty if it was mended."""

    @property
    def mended(self) -> bool:
        return not self.next_step

    def __str__(self) -> str:
        return f"Mended: {self.text}." if self.mended else f"Problem: {self.text}. To do: {self.next_step}."
