"""A sum in Triton: each program adds a tile, and adds its sum with one atomic."""

from collections.abc import Callable

import torch
import triton
import triton.language as tl

from rankbench import plugin


@triton.jit
def add_tiles(x, result, count, TILE: tl.constexpr):
    index = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    tl.atomic_add(result, tl.sum(tl.load(x + index, mask=index < count, other=0)))


@plugin.reduce(space="gpu", dtypes="f32, f64", name="triton", params={"tile": 4096})
def triton_sum(case: plugin.Reduce, tile: int) -> Callable[[], None]:
    """tiles in Triton, with an atomic for each"""
    if tile != triton.next_power_of_2(tile):
        raise plugin.Skip("tile must be a power of two")
    x, result = torch.from_dlpack(case.x), torch.from_dlpack(case.result)

    def run() -> None:
        result.zero_()
        add_tiles[(triton.cdiv(len(x), tile),)](x, result, len(x), TILE=tile)

    return run
