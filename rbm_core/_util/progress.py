"""Progress bars, and the cutting of a long loop into pieces that let one move."""

import time
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

type Bar = tqdm
_PIECE_SECONDS = 0.1


def progress_bar(progress: bool, total: int, description: str, **options: Any) -> Bar:
    """Return a bar that shows only if asked for and if the work takes over a second."""
    return tqdm(total=total, desc=description, disable=not progress, delay=1, **options)


class Pacer:
    """Runs steps in pieces of about a tenth of a second. No result may depend on their size."""

    def __init__(self, repeat: Callable[[int], None], bar: Bar) -> None:
        self._repeat, self._bar, self._piece = repeat, bar, 1

    def run_piece(self, at_most: int) -> int:
        """Run one piece, and return how many steps it had."""
        count, start = min(self._piece, at_most), time.perf_counter()
        self._repeat(count)
        if count == self._piece and time.perf_counter() - start < _PIECE_SECONDS:
            self._piece *= 2
        self._bar.update(count)
        return count

    def run(self, count: int) -> None:
        """Run ``count`` steps."""
        while count:
            count -= self.run_piece(count)
