"""The cost model of a register tile: some rows of a product by some vectors of its columns."""

from dataclasses import dataclass

from baton.ir.target import Target
from baton.passes.codegen.cpu.tiling import Tiling
from baton.passes.codegen.emit import ceil_div

# Current cores start two multiply-adds and two loads in a cycle, and finish the first in four.
_PER_CYCLE = 2
_LATENCY = 4

# Each row has an address in a general register, of which x86 has few.
_MOST_ROWS = 8

FEWEST_WIDE_PANELS = 8
"""An operand of this many usual panels always gets those, whatever the count of rows."""


@dataclass(frozen=True)
class RegisterTile:
    """A tile of `rows` rows. It spans `panels` panels, each `panel` vectors wide."""

    rows: int
    panel: int
    panels: int = 1

    @property
    def vectors(self) -> int:
        return self.panel * self.panels


def step_cycles(rows: int, vectors: int) -> float:
    """The cycles for one reduction step of one tile. Loads add a little even when hidden."""
    loads = rows + vectors
    return max(rows * vectors / _PER_CYCLE, loads / _PER_CYCLE, _LATENCY + 0.5) + loads / 32


def tile_cycles(tile: RegisterTile, rows: int, vectors: int) -> float:
    """The cycles for one reduction step, summed over all the tiles of a result."""
    return sum(
        down * across * step_cycles(height, width)
        for down, height in Tiling.evenly(rows, tile.rows).runs
        for across, width in Tiling.by_size(vectors, tile.vectors).runs
    )


def most_rows(target: Target, vectors: int) -> int:
    # Beside the sums, registers hold a row of the right operand and one element of the left.
    spare = 1 if target.has_fma else 2
    # aarch64 loads the left operand in pairs, so each row also holds its next element.
    per_row = vectors + (target.architecture == "aarch64")
    return min((target.vector_registers - vectors - spare) // per_row, _MOST_ROWS)


def usual_panel(target: Target) -> int:
    """The vectors across a panel, unless a narrow operand is better served by others."""
    return target.vector_registers // 8


def usual_tile(target: Target) -> RegisterTile:
    """The tallest tile that spans one usual panel."""
    return RegisterTile(most_rows(target, usual_panel(target)), usual_panel(target))


def choose_tile(target: Target, rows: int, columns: int, lanes: int) -> RegisterTile:
    vectors = ceil_div(columns, lanes)
    usual = usual_panel(target)

    def tiles(panel: int) -> list[RegisterTile]:
        spans = [RegisterTile(most_rows(target, panel * n), panel, n) for n in (1, 2, 3, 4)]
        # A single row keeps none of the right operand in registers.
        if rows == 1:
            return [RegisterTile(1, panel, n) for n in (1, 2, 3, 4) if panel * n <= 12]
        return [tile for tile in spans if tile.rows > 0]

    # A wide operand always gets the usual panels, so that plans for other batches share its packed
    # weights, and a tied table can share them too.
    panels = (
        [usual]
        if vectors >= FEWEST_WIDE_PANELS * usual
        else sorted({usual, usual + 1, usual + 2, min(vectors, usual)})
    )
    candidates = [tile for panel in panels for tile in tiles(panel)]
    return min(candidates, key=lambda tile: tile_cycles(tile, rows, vectors))
