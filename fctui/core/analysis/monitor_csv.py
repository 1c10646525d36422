"""Reads the `monitor.csv` of Stable-Baselines3: a `#` line of JSON, a header, and a row for each episode."""

import csv

from fctui.core.runs.episodes import Episode, EpisodeParser, known_values
from fctui.core.runs.foreign import foreign_adapter

PATTERN = "*monitor.csv"
_KEYS = {"r": "episode_reward", "l": "episode_length", "t": "time"}
_DELIMITERS = ",;\t"


class LogParser(EpisodeParser):
    """Parses JSON episodes and, once it has seen a monitor's header, that monitor's rows."""

    def __init__(self) -> None:
        super().__init__(foreign_adapter().episode_type)
        self._columns: list[str] = []
        self._delimiter = ","

    def parse_line(self, line: bytes) -> Episode:
        if not self._columns or line.startswith(b"{"):
            return super().parse_line(line)
        row = dict(zip(self._columns, _cells(line, self._delimiter), strict=True))
        if self._delimiter != ",":  # spreadsheets choose another delimiter where the decimal mark is a comma
            row = {name: cell.replace(",", ".") for name, cell in row.items()}
        if not row["l"]:
            raise ValueError("the row has no episode length")
        values = {_KEYS.get(name, name): cell for name, cell in row.items() if name != "time"}
        values = foreign_adapter().monitor_values(row) | values
        return self.from_values(known_values(list(values.items())))

    def parse_lines(self, lines: bytes) -> list[Episode]:
        """Parse many JSON lines at once, or take in a monitor's header, `#` line or empty row."""
        if not lines.startswith(b"{") and len(lines.splitlines()) == 1:
            for delimiter in _DELIMITERS:
                cells = [cell.lower() for cell in _cells(lines, delimiter)]
                if _KEYS.keys() <= set(cells):
                    self._columns, self._delimiter = cells, delimiter
                    return []
            if b"t_start" in lines or (self._columns and not any(_cells(lines, self._delimiter))):
                return []
        return super().parse_lines(lines)


def _cells(line: bytes, delimiter: str) -> list[str]:
    try:
        rows = csv.reader([line.decode("utf-8-sig", "replace")], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(rows)]
    except csv.Error as error:
        raise ValueError(str(error)) from None
