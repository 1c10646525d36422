"""gym-super-mario-bros 7.4 itself, made to run on NumPy 2, where its arithmetic on bytes overflows."""

from typing import Any
from unittest.mock import patch


def original_env(target: tuple[int, int] | None) -> Any:
    """Return its environment for a stage, or for the whole game. Its bytes are read as Python ints."""
    from gym_super_mario_bros import SuperMarioBrosEnv
    from nes_py._rom import ROM

    class Original(SuperMarioBrosEnv):
        def _ram_buffer(self) -> memoryview:
            return memoryview(super()._ram_buffer())

    with patch.object(ROM, "header", property(lambda rom: rom.raw_data[:16].astype(int))):
        return Original(target=target)
