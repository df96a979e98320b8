"""The parameters of a core."""

from dataclasses import dataclass
from typing import Self

from decima8.contract.bake import Bake
from decima8.contract.errors import BakeError, InputError, Status

MAX_WIDTH, MAX_HEIGHT = 128, 32
ENGINE_COUNTS = (1, 2, 4, 8, 16, 32)
#: The grids that simulations choose from, so that a few builds serve all bakes.
STOCK_GRIDS = ((8, 8), (32, 8), (MAX_WIDTH, MAX_HEIGHT))


class DoesNotFit(BakeError):
    """A valid bake that is larger than the core."""


@dataclass(frozen=True)
class CoreShape:
    """A grid of up to `width` x `height` tiles, served by `engines` tile datapaths (W, H and P)."""

    width: int
    height: int
    engines: int
    #: For the smallest FPGAs: it works a tile at a time, and takes more cycles a flash.
    compact: bool = False

    def __post_init__(self) -> None:
        if not (1 <= self.width <= MAX_WIDTH and 1 <= self.height <= MAX_HEIGHT):
            raise InputError(f"a core is 1x1 to {MAX_WIDTH}x{MAX_HEIGHT} tiles, not {self.width}x{self.height}")
        allowed = [count for count in ENGINE_COUNTS if count < 2 * self.width]
        if self.engines not in allowed:
            choices = ", ".join(map(str, allowed))
            raise InputError(f"a core {self.width} tiles wide can have {choices} engines, not {self.engines}")
        if self.compact and self.engines != 1:
            raise InputError(f"a compact core has 1 engine, not {self.engines}")

    @classmethod
    def choose(
        cls,
        width: int | None = None,
        height: int | None = None,
        engines: int | None = None,
        *,
        grid: tuple[int, int] = (1, 1),
        smallest: tuple[int, int] = STOCK_GRIDS[0],
        compact: bool = False,
    ) -> Self:
        """Fill in what is not given: from the least stock core that holds `grid`, and an engine for 4 columns.

        >>> print(CoreShape.choose(grid=(9, 2)), CoreShape.choose(128, 32), CoreShape.choose(5, 3))
        32x8, P=8 128x32, P=16 5x3, P=1
        """
        need = max(grid[0], engines or 1), grid[1]
        stocks = (smallest, *STOCK_GRIDS)
        stock = next((each for each in stocks if need[0] <= each[0] and need[1] <= each[1]), STOCK_GRIDS[-1])
        width = stock[0] if width is None else width
        height = stock[1] if height is None else height
        if engines is None:
            engines = max(count for count in ENGINE_COUNTS if count <= min(1 if compact else 16, max(1, width // 4)))
        return cls(width, height, engines, compact)

    def require(self, bake: Bake) -> None:
        self.require_grid(bake.width, bake.height)

    def require_grid(self, width: int, height: int) -> None:
        if width > self.width or height > self.height:
            detail = f"a {width}x{height} grid does not fit a core of {self.width}x{self.height} tiles"
            raise DoesNotFit(Status.TopologyMismatch, detail)

    @property
    def words(self) -> int:
        """A word is the `engines` neighbours in a row that are served together. A row has this many."""
        return -(-self.width // self.engines)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}, P={self.engines}" + ", compact" * self.compact
