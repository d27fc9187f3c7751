"""Moves lanes to and from arrays, for a `@kernel`. Memory is addressed by flat index, unchecked."""

from itertools import batched
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from blockfactory.render.raster.simd import FLOATS, I8, I32, I64, INTS, LANES, call_llvm, emit, shuffle


def _held_in(array: Any) -> Any:
    return {types.float32: FLOATS, types.int32: INTS, types.uint8: INTS}[array.dtype]


def _address(builder: Any, start: Any, index: Any, count: int = LANES) -> Any:
    return builder.bitcast(builder.gep(start, [index]), ir.VectorType(start.type.pointee, count).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Sixteen consecutive elements of a float32 or int32 array, from a flat index."""

    def build(b: Any, start: Any, at: Any) -> Any:
        return b.load(_address(b, start, at), align=1)

    return emit(_held_in(array), (array, index), (array, types.int64), build)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Asks for an element that will soon be read. It may lie outside the array."""

    def build(b: Any, start: Any, at: Any) -> None:
        address = b.bitcast(b.gep(start, [at]), I8.as_pointer())
        call_llvm(b, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return emit(types.void, (array, index), (array, types.int64), build)


def _volatile(instruction: Any) -> Any:
    """Has LLVM keep a load or a store as it is written. llvmlite has no option for that."""
    describe = instruction.descr

    def describe_as_volatile(text: list[str]) -> None:
        describe(text)
        text[-1] = text[-1].replace(" ", " volatile ", 1)

    instruction.descr = describe_as_volatile
    return instruction


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Writes sixteen consecutive elements at a flat index. A uint8 array gets each lane's low byte."""

    def build(b: Any, start: Any, at: Any, x: Any) -> None:
        narrow = b.trunc(x, ir.VectorType(I8, LANES)) if array.dtype == types.uint8 else x
        # Otherwise `where` on what was loaded there becomes a masked store, ten times as slow on AMD's CPUs.
        _volatile(b.store(narrow, _address(b, start, at), align=1))

    return emit(types.void, (array, index, value), (array, types.int64, _held_in(array)), build)


def _spilled(builder: Any, indices: Any) -> list[Any]:
    """The indices go through memory, which is faster than LLVM's own way of taking a vector apart."""
    room = cgutils.alloca_once(builder, I32, LANES)
    builder.store(indices, _address(builder, room, I64(0)), align=4)
    return [builder.zext(_volatile(builder.load(builder.gep(room, [I32(k)]))), I64) for k in range(LANES)]


def _gathered(builder: Any, start: Any, indices: list[Any]) -> Any:
    result = ir.Constant(ir.VectorType(start.type.pointee, LANES), ir.Undefined)
    for lane, index in enumerate(indices):
        result = builder.insert_element(result, builder.load(builder.gep(start, [index])), I32(lane))
    return result


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    """The array's element at each lane's index, which is not negative."""
    return emit(
        _held_in(array),
        (array, indices),
        (array, INTS),
        lambda b, start, at: _gathered(b, start, _spilled(b, at)),
    )


@intrinsic
def gather_three(_: Any, array: Any, indices: Any) -> Any:
    """The int32 at each lane's index, and the next two. A fourth must be there to be read."""

    def build(b: Any, start: Any, at: Any) -> Any:
        return cgutils.pack_array(b, _neighbours(b, start, _spilled(b, at), 4)[:3])

    return emit(types.UniTuple(INTS, 3), (array, indices), (array, INTS), build)


@intrinsic
def gather_square(_: Any, array: Any, indices: Any, step: Any) -> Any:
    """The int32 at each lane's index and the next one, and then the two that are a step further on."""

    def build(b: Any, start: Any, at: Any, stride: Any) -> Any:
        spilled = _spilled(b, at)
        upper, lower = (_neighbours(b, first, spilled, 2) for first in (start, b.gep(start, [stride])))
        return cgutils.pack_array(b, upper + lower)

    return emit(types.UniTuple(INTS, 4), (array, indices, step), (array, INTS, types.int64), build)


def _neighbours(builder: Any, start: Any, indices: list[Any], count: int) -> list[Any]:
    """So many consecutive int32 from each index, with one read for each lane."""
    runs = [builder.load(_address(builder, start, index, count), align=4) for index in indices]
    while len(runs) > 1:
        order = list(range(2 * runs[0].type.count))
        runs = [shuffle(builder, first, second, order) for first, second in batched(runs, 2)]
    return [shuffle(builder, runs[0], runs[0], list(range(k, count * LANES, count))) for k in range(count)]


@intrinsic
def load_pixels(_: Any, picture: Any, index: Any) -> Any:
    """A run of RGB pixels from a byte's index, as 0xBBGGRR."""

    def build(b: Any, start: Any, at: Any) -> Any:
        # Most CPUs move whole words between lanes much faster than bytes.
        words = b.bitcast(b.gep(start, [at]), I32.as_pointer())
        run = b.load(_address(b, words, I64(0), 12), align=1)
        low = shuffle(b, run, run, [3 * lane // 4 for lane in range(LANES)])
        high = shuffle(b, run, run, [(3 * lane + 2) // 4 for lane in range(LANES)])
        shifts = ir.Constant(low.type, [24 * lane % 32 for lane in range(LANES)])
        joined = call_llvm(b, "llvm.fshr.v16i32", low.type, high, low, shifts)
        return b.and_(joined, ir.Constant(low.type, [0xFFFFFF] * LANES))

    return emit(INTS, (picture, index), (picture, types.int64), build)


@intrinsic
def store_pixels(_: Any, picture: Any, index: Any, pixels: Any) -> Any:
    """The reverse of `load_pixels`."""

    def build(b: Any, start: Any, at: Any, x: Any) -> None:
        run = b.bitcast(x, ir.VectorType(I8, 4 * LANES))
        order = [4 * lane + byte for lane in range(LANES) for byte in range(3)]
        b.store(shuffle(b, run, run, order), _address(b, start, at, len(order)), align=1)

    return emit(types.void, (picture, index, pixels), (picture, types.int64, INTS), build)


def _tile_rows(builder: Any, start: Any, at: Any, stride: Any) -> list[Any]:
    return [_address(builder, start, builder.add(at, builder.mul(stride, I64(row))), 4) for row in range(4)]


@intrinsic
def load_tile(_: Any, picture: Any, index: Any, width: Any) -> Any:
    """Four rows of four integers."""

    def build(b: Any, *place: Any) -> Any:
        rows = [b.load(address, align=4) for address in _tile_rows(b, *place)]
        halves = (shuffle(b, rows[k], rows[k + 1], list(range(8))) for k in (0, 2))
        return shuffle(b, next(halves), next(halves), list(range(LANES)))

    return emit(INTS, (picture, index, width), (picture, types.int64, types.int64), build)


@intrinsic
def store_tile(_: Any, picture: Any, index: Any, width: Any, pixels: Any) -> Any:
    """Writes four rows of four integers from a flat index, in a picture `width` integers wide."""

    def build(b: Any, start: Any, at: Any, stride: Any, x: Any) -> None:
        for row, address in enumerate(_tile_rows(b, start, at, stride)):
            b.store(shuffle(b, x, x, list(range(4 * row, 4 * row + 4))), address, align=4)

    given = (picture, index, width, pixels)
    return emit(types.void, given, (picture, types.int64, types.int64, INTS), build)
