"""How a matrix product is cut into jobs, by the sizes of the target's registers and caches."""

from dataclasses import dataclass, replace

from baton.ir.target import Target
from baton.passes.codegen.cpu.registers import RegisterTile, choose_tile
from baton.passes.codegen.emit import ceil_div

# A panel is worth fetching only if this many tiles use it.
_FEWEST_BLOCK_TILES = 16

# A left operand that streams past each panel does so in blocks of up to this many L2 caches.
_STREAMED_CACHES = 3

# A wide right operand that is read in place gives the processor this many streams to follow, and
# each job reads this far along them.
_STREAMS, _STREAM_BYTES = 16, 2048

# A product with fewer jobs than this shares out its depth, if that is so long.
_FEWEST_JOBS, _DEPTH_OF_A_PART = 8, 2048
_MOST_PARTS, _MOST_SHARED_SUMS = 16, 1 << 14


@dataclass(frozen=True)
class MatmulConfig:
    """The register tile, and the size of a job.

    A job is `block_tiles` tiles down one panel, or one row of tiles if that is None. With a
    `block_depth`, it takes so many steps at a time, across `block_panels` tiles, and the depth is
    shared among `parts` jobs.
    """

    tile: RegisterTile
    block_tiles: int | None
    block_depth: int | None = None
    block_panels: int = 1
    parts: int = 1


@dataclass(frozen=True)
class MatmulShape:
    """What the cost model knows of a product, with any open extent at its usual size."""

    batch: int
    rows: int
    columns: int
    depth: int
    lanes: int
    row_bytes: int
    """What a row adds to the left operand. A convolution's rows overlap."""
    element_bytes: int
    """The size of an element of the right operand, as a tile reads it."""
    has_open_rows: bool
    is_row_major: bool
    """Whether the right operand is in memory and not constant, with its columns side by side."""
    may_block: bool
    may_share_depth: bool

    @property
    def right_bytes(self) -> int:
        return self.depth * self.columns * self.element_bytes

    @property
    def is_small(self) -> bool:
        """Whether each part of the depth can have sums of its own."""
        return self.batch * self.rows * self.columns <= _MOST_SHARED_SUMS


def default_config(target: Target, shape: MatmulShape, *, needs_blocks: bool) -> MatmulConfig:
    """The cost model's config.

    `needs_blocks` says that a job has work to do on its panel before its tiles can use it.
    """
    tile, cache = choose_tile(target, shape.rows, shape.columns, shape.lanes), target.cache_bytes(2)
    tiles = ceil_div(shape.rows, tile.rows)
    if shape.right_bytes <= cache // 2 and tiles >= 8 and not needs_blocks:
        return MatmulConfig(tile, None)
    config = MatmulConfig(tile, _block_tiles(shape, tile, cache * 3 // 4, cache // 2))
    if not shape.may_block or shape.right_bytes <= cache // 4:
        return config
    is_in_place = shape.is_row_major and tiles <= _FEWEST_BLOCK_TILES
    config = (_for_rows_in_place if is_in_place else _for_panels)(shape, config, cache)
    return _with_parts(shape, config, cache)


def _block_tiles(shape: MatmulShape, tile: RegisterTile, alone: int, each: int) -> int:
    """The tiles of a block whose rows take `each` bytes, or `alone` if it is the only one.

    The block should stay in the cache while the panels pass.
    """
    tiles, tile_bytes = ceil_div(shape.rows, tile.rows), shape.row_bytes * tile.rows
    if shape.has_open_rows:
        return max(alone // tile_bytes, _FEWEST_BLOCK_TILES)
    if shape.rows * shape.row_bytes <= alone:
        return tiles
    blocks = ceil_div(tiles * tile_bytes, each)
    return max(ceil_div(tiles, blocks), min(tiles, _FEWEST_BLOCK_TILES))


def _panels(shape: MatmulShape, config: MatmulConfig) -> int:
    return ceil_div(shape.columns, config.tile.vectors * shape.lanes)


def _for_panels(shape: MatmulShape, config: MatmulConfig, cache: int) -> MatmulConfig:
    """Cuts a panel that would crowd the cache, which also holds the next one and the left rows."""
    tile = config.tile
    step_bytes = tile.vectors * shape.lanes * shape.element_bytes
    if shape.depth * step_bytes <= cache // 4 or shape.rows <= tile.rows:
        return config
    config = replace(config, block_depth=cache * 3 // 16 // step_bytes)
    fewest_bytes = min(shape.rows, _FEWEST_BLOCK_TILES * tile.rows) * shape.row_bytes
    if fewest_bytes <= cache * 3 // 4:
        return config
    room = _STREAMED_CACHES * cache
    return replace(config, block_tiles=_block_tiles(shape, tile, room, room))


def _for_rows_in_place(shape: MatmulShape, config: MatmulConfig, cache: int) -> MatmulConfig:
    """Reads the right operand along its rows, since so few tiles would not repay packing it."""
    panels, row_bytes = _panels(shape, config), shape.columns * shape.element_bytes
    if row_bytes < _STREAM_BYTES:
        return replace(config, block_depth=cache // 8 // row_bytes, block_panels=panels)
    jobs = max(min(row_bytes // _STREAM_BYTES, _FEWEST_JOBS), 1)
    # With many rows, adding to the sums in memory would take too much of the time.
    depth = _STREAMS * (1 if shape.rows <= 2 * config.tile.rows else 2)
    panels = min(ceil_div(panels, jobs), 4 * _STREAM_BYTES * panels // row_bytes)
    return replace(config, block_depth=depth, block_panels=max(panels, 1))


def _with_parts(shape: MatmulShape, config: MatmulConfig, cache: int) -> MatmulConfig:
    """Lets threads share the depth of a product whose result would give them too few jobs."""
    assert config.block_tiles
    panels, tiles = _panels(shape, config), ceil_div(shape.rows, config.tile.rows)
    jobs = ceil_div(panels, config.block_panels) * ceil_div(tiles, config.block_tiles) * shape.batch
    parts = min(shape.depth // _DEPTH_OF_A_PART, _MOST_PARTS)
    if not shape.may_share_depth or jobs >= _FEWEST_JOBS or parts < 2 or not shape.is_small:
        return config
    step_bytes = (shape.rows + shape.columns) * shape.element_bytes
    depth = max(min(config.block_depth or _DEPTH_OF_A_PART, cache // 2 // step_bytes), _STREAMS)
    return MatmulConfig(config.tile, tiles, depth, panels, parts)
