"""The block of memory that XLA allocates anew for each call of a program on a CPU."""

import time

import numpy as np

from graphssl.runtime import memmap

# Holding a smaller block twice costs less than faulting its pages in again.
_LARGE_BYTES = 2**26
_ROOM_TO_ALIGN, _SPARE_BYTES = 256, 2**24
# XLA frees the block a moment after it has handed over the results.
_SECONDS_TO_FREE = 0.02


class Workspace:
    """A guard that stops a process which keeps freed memory, as the commands do, from holding the block twice.

    The block usually returns to its last place. If something else has taken a part of that place, the block goes
    elsewhere, and the rest must be given back.
    """

    def __init__(self, size: int, outputs: int) -> None:
        """The sizes of the block and of the program's outputs are in bytes."""
        self._size, self._outputs, self._start = size, outputs, 0

    def prepare(self) -> None:
        """Give freed memory back if the block is about to move. Call this just before the program."""
        if self._start and (self._size < _LARGE_BYTES or not self._moves()):
            return
        time.sleep(_SECONDS_TO_FREE)
        if self._moves():
            self._start = self._next_start()
            memmap.return_freed_memory()

    def _moves(self) -> bool:
        return abs(self._next_start() - self._start) > self._size // 16

    def _next_start(self) -> int:
        """Return the address that the block would get now.

        NumPy also asks Linux for huge pages there, which XLA does not. They speed up reading rows at random.
        """
        untouched = np.empty(self._size + _ROOM_TO_ALIGN, np.uint8)
        np.empty(self._outputs + _SPARE_BYTES, np.uint8)  # The outputs need room beside the block.
        return untouched.ctypes.data
