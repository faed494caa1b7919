"""Random weights written directly as the blocks of each format, with no quantizing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Blocks = NDArray[np.uint8]
"""One block a row."""

SPREAD = 0.02
"""The weights' standard deviation. Their mean is zero."""

POOL_WEIGHTS = 1 << 24


@dataclass(frozen=True)
class Format:
    type_id: int
    block_size: int
    block_bytes: int
    finish: Callable[[Blocks, np.random.Generator], None]
    """Turns random bytes into valid blocks."""

    def size(self, weights: int) -> int:
        return weights // self.block_size * self.block_bytes


def f16_bytes(values: NDArray[np.float64]) -> Blocks:
    return values.astype("<f2").view(np.uint8)


def set_scales(blocks: Blocks, rng: np.random.Generator, offset: int, code_spread: float) -> None:
    """Random signs cancel the codes' own mean."""
    shape = (len(blocks), 1)
    scales = rng.choice([-1, 1], shape) * rng.uniform(0.5, 1.4, shape) * SPREAD / code_spread
    blocks[:, offset : offset + 2] = f16_bytes(scales)


def finish_f16(blocks: Blocks, rng: np.random.Generator) -> None:
    blocks[:] = f16_bytes(rng.normal(0, SPREAD, (len(blocks), 1)))


def finish_bf16(blocks: Blocks, rng: np.random.Generator) -> None:
    blocks[:] = rng.normal(0, SPREAD, (len(blocks), 1)).astype("<f4").view(np.uint8)[:, 2:]


def finish_q8_0(blocks: Blocks, rng: np.random.Generator) -> None:
    blocks[blocks == 0x80] = 0  # No quantizer writes -128.
    set_scales(blocks, rng, offset=0, code_spread=74)


def finish_q4_k(blocks: Blocks, rng: np.random.Generator) -> None:
    """Each group's minimum is 7.5 times its scale, which centres its codes on zero."""
    scales = rng.uniform(0.5, 1.4, (len(blocks), 1)) * SPREAD / (4.6 * 36)
    blocks[:, :4] = f16_bytes(scales * [1, 7.5])
    blocks[:, 4:8] |= 1
    blocks[:, 8:12] = blocks[:, 4:8]
    blocks[:, 12:16] = (blocks[:, 12:16] & 0x0F | 1) * 0x11


FORMATS = {
    "f16": Format(1, 1, 2, finish_f16),
    "bf16": Format(30, 1, 2, finish_bf16),
    "q8_0": Format(8, 32, 34, finish_q8_0),
    "q4_0": Format(2, 32, 18, lambda blocks, rng: set_scales(blocks, rng, 0, 4.6)),
    "q5_0": Format(6, 32, 22, lambda blocks, rng: set_scales(blocks, rng, 0, 9.2)),
    "q4_k": Format(12, 256, 144, finish_q4_k),
    "q6_k": Format(14, 256, 210, lambda blocks, rng: set_scales(blocks, rng, 208, 18.5 * 74)),
}


@cache
def pool(weight_format: Format) -> Blocks:
    rng = np.random.default_rng(weight_format.type_id)
    shape = (POOL_WEIGHTS // weight_format.block_size, weight_format.block_bytes)
    blocks = rng.integers(0, 256, shape, np.uint8)
    weight_format.finish(blocks, rng)
    return blocks


def random_weights(
    weight_format: Format, count: int, rng: np.random.Generator
) -> Iterator[memoryview]:
    """Yields runs from random places in a pool, which is as fast as the disk."""
    blocks = pool(weight_format)
    remaining = count // weight_format.block_size
    while remaining:
        run = blocks[rng.integers(len(blocks)) :][:remaining]
        remaining -= len(run)
        yield run.data
