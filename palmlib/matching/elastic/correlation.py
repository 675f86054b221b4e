"""The inner loop of alignment, in LLVM vectors: one block of cells against a window of displacements."""

from typing import Any

from llvmlite import ir
from numba import types

from ...lanes import intrinsic
from .features import CHANNELS
from .template import BLOCK_SIDE

REACH = 3
"""Displacements run from -REACH to REACH field pixels each way."""

ROW = 8
WINDOW = ROW * ROW
"""A window is stored as 8 rows of 8, to fill whole vectors; its last row and column are spare."""

BLOCK_CELLS = BLOCK_SIDE**2


@intrinsic
def correlate(_: Any, field: Any, corners: Any, cells: Any, windows: Any, block: Any) -> Any:
    """Add to ``windows[block]`` the products of a block's cells with `field` at each displacement.

    `field` is int8 (rows, columns, 4); `corners` int32 (cells,), the pixel of `field` at which each
    cell's window starts; `cells` int8 (4 cells,); `windows` float32 (blocks, WINDOW). All are
    contiguous, and no bounds are checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pixels, starts, features, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(4)
        )
        byte, short, word, index = (ir.IntType(bits) for bits in (8, 16, 32, 64))
        products, wide = ir.VectorType(short, ROW * CHANNELS), ir.VectorType(index, ROW)

        def vector_at(array: Any, offset: Any, item: Any, count: int) -> Any:
            return builder.bitcast(builder.gep(array.data, [offset]), ir.VectorType(item, count).as_pointer())

        def scaled(value: Any, factor: int, plus: Any) -> Any:
            return builder.add(builder.mul(value, index(factor)), plus)

        def pick(vector: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(vector, vector, ir.VectorType(word, len(lanes))(lanes))

        pitch = builder.extract_value(pixels.strides, 0)
        rows = [products(None)] * (2 * REACH + 1)
        for member in range(BLOCK_CELLS):
            cell = scaled(arguments[4], BLOCK_CELLS, index(member))
            pixel = builder.sext(builder.load(builder.gep(starts.data, [cell])), index)
            start = scaled(pixel, CHANNELS, index(0))
            own = builder.load(vector_at(features, scaled(cell, CHANNELS, index(0)), word, 1), align=1)
            own = builder.sext(
                builder.bitcast(pick(own, [0] * ROW), ir.VectorType(byte, products.count)), products
            )
            for y, row in enumerate(rows):
                under = builder.load(
                    vector_at(pixels, scaled(pitch, y, start), byte, products.count), align=1
                )
                rows[y] = builder.add(row, builder.mul(builder.sext(under, products), own))
        for y, row in enumerate(rows):
            # Add up each pixel's four channels, in the top 16 of its 64 bits.
            row = builder.bitcast(row, wide)
            for bits in (32, 16):
                row = builder.bitcast(
                    builder.add(
                        builder.bitcast(row, products),
                        builder.bitcast(builder.shl(row, wide([bits] * ROW)), products),
                    ),
                    wide,
                )
            row = builder.ashr(row, wide([48] * ROW))
            target = vector_at(sums, scaled(arguments[4], WINDOW, index(y * ROW)), ir.FloatType(), ROW)
            before = builder.load(target, align=4)
            builder.store(
                builder.fadd(
                    before, builder.sitofp(builder.trunc(row, ir.VectorType(word, ROW)), before.type)
                ),
                target,
                align=4,
            )

    return types.void(field, corners, cells, windows, types.intp), generate
