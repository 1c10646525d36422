"""The game: cross the ledge from left to right, while gusts push towards the drop."""

from random import Random

LEDGE = (
    "........##..............",
    "........##.....##.......",
    "...............##....#..",
    "....##...............#..",
    "....##......##..........",
    "########################",
)
WIDTH = len(LEDGE[0])
SQUARES = WIDTH * len(LEDGE)
"""A square's number is WIDTH * row + column."""
START = 2 * WIDTH
MOVES = ((0, 1), (-1, 0), (1, 0), (0, -1))
MAX_STEPS = 200


def step(square: int, action: int, wind: float, random: Random) -> tuple[int, float, str]:
    """The next square, the reward, and the outcome if the episode has ended."""
    down, right = (1, 0) if random.random() < wind else MOVES[action]
    row, column = divmod(square, WIDTH)
    row, column = max(0, row + down), max(0, column + right)
    square = WIDTH * row + column
    if LEDGE[row][column] == "#":
        return square, -100.0, "fall"
    return square, -1.0, "goal" if column == WIDTH - 1 else ""
