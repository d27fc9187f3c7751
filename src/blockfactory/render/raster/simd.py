"""Sixteen numbers at a time, as values that a `@kernel` can compute with.

Numba vectorises only simple loops, and none that looks up a texture. These types are LLVM's own vectors,
which it fits to any CPU's registers. Every operation rounds as IEEE 754 says, so all give the same bits.
Operators work as in NumPy, and scalars are broadcast.
Combining masks is slow on a CPU without mask registers, so hot loops compare the least of several numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

LANES = 16
# Options for kernels that allocate nothing, and so need not count references to arrays.
HOT: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
# Options for kernels that only other kernels call.
INLINE: dict[str, Any] = {**HOT, "forceinline": True, "no_cpython_wrapper": True}

type Lanes = Any  # floats, integers or a mask; also a scalar, wherever one is passed in

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_ELEMENTS = {"floats": ir.FloatType(), "ints": I32, "mask": ir.IntType(1)}


class _LanesType(types.Type):
    pass


FLOATS, INTS, _MASK = (_LanesType(name) for name in _ELEMENTS)


def _vector(kind: Any) -> Any:
    return ir.VectorType(_ELEMENTS[kind.name], LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _vector(kind))


def _common(*kinds: Any) -> Any:
    if any(kind == FLOATS or isinstance(kind, types.Float) for kind in kinds):
        return FLOATS
    return _MASK if _MASK in kinds else INTS


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """Those lanes of two LLVM vectors in a row."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


def _as(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if isinstance(given, _LanesType):
        return value if given == wanted else builder.sitofp(value, _vector(wanted))
    scalar = context.cast(builder, value, given, types.float32 if wanted == FLOATS else types.int32)
    single = builder.insert_element(ir.Constant(_vector(wanted), ir.Undefined), scalar, I32(0))
    return shuffle(builder, single, single, [0] * LANES)


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Calls one of LLVM's own functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _define_operator(function: Any, on_floats: str | None, on_ints: str | None) -> None:
    """The names are those of LLVM's instructions, or the sign of a comparison."""
    compares = on_floats is not None and not on_floats.isalpha()

    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            if len(kinds) == 2 and any(isinstance(kind, _LanesType) for kind in kinds):
                return signature(_MASK if compares else _common(*kinds), *kinds)

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        kind = _common(*call.args)
        a, b = (_as(context, builder, *pair, kind) for pair in zip(values, call.args, strict=True))
        if compares:
            return (builder.fcmp_ordered if kind == FLOATS else builder.icmp_signed)(on_floats, a, b)
        return getattr(builder, str(on_floats if kind == FLOATS else on_ints))(a, b)

    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(function, *kinds)(lower)


for _name, _on_floats, _on_ints in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", None),
    ("and", None, "and_"),
    ("or", None, "or_"),
    ("lshift", None, "shl"),
    ("rshift", None, "ashr"),
):
    _define_operator(getattr(operator, f"__{_name}__"), _on_floats, _on_ints)
    _define_operator(getattr(operator, f"__i{_name}__"), _on_floats, _on_ints)
for _name, _sign in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _define_operator(getattr(operator, _name), _sign, _sign)


def emit(result: Any, given: tuple[Any, ...], wanted: tuple[Any, ...], build: Callable[..., Any]) -> Any:
    """An intrinsic. `build` gets each argument as the wanted type, and an array as its first address."""

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def convert(value: Any, kind: Any, target: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(target, _LanesType):
                return _as(context, builder, value, kind, target)
            return context.cast(builder, value, kind, target)

        built = build(builder, *(convert(*each) for each in zip(values, call.args, wanted, strict=True)))
        return context.get_dummy_value() if result == types.void else built

    return result(*given), lower


@intrinsic
def floats(_: Any, value: Any) -> Any:
    """Converts integer lanes, or broadcasts a scalar, to float32 lanes."""
    return emit(FLOATS, (value,), (FLOATS,), lambda _, x: x)


@intrinsic
def ints(_: Any, value: Any) -> Any:
    """Rounds toward zero. The value must fit."""
    if _common(value) == INTS:
        return emit(INTS, (value,), (INTS,), lambda _, x: x)
    return emit(INTS, (value,), (FLOATS,), lambda b, x: b.fptosi(x, _vector(INTS)))


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """In each lane, `yes` if the mask is set and otherwise `no`."""
    kind = _common(yes, no)
    return emit(kind, (mask, yes, no), (_MASK, kind, kind), lambda b, m, x, y: b.select(m, x, y))


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`. Lanes are rounded once, which most CPUs do in one step."""
    if not any(isinstance(kind, _LanesType) for kind in (a, b, c)):
        kind = types.float32 if a == b == c == types.float32 else types.float64
        return emit(kind, (a, b, c), (kind,) * 3, lambda ir_, x, y, z: ir_.fadd(ir_.fmul(x, y), z))
    return emit(
        FLOATS, (a, b, c), (FLOATS,) * 3, lambda ir_, *x: call_llvm(ir_, "llvm.fma.v16f32", x[0].type, *x)
    )


def _define_choice(sign: str) -> Any:
    @intrinsic
    def choose(_: Any, first: Any, second: Any) -> Any:
        """Gives the second where the first is NaN."""
        kind = _common(first, second)

        def build(b: Any, x: Any, y: Any) -> Any:
            return b.select((b.fcmp_ordered if kind == FLOATS else b.icmp_signed)(sign, x, y), x, y)

        return emit(kind, (first, second), (kind, kind), build)

    return choose


def _define_function(name: str) -> Any:
    @intrinsic
    def apply(_: Any, value: Any) -> Any:
        return emit(FLOATS, (value,), (FLOATS,), lambda b, x: call_llvm(b, f"llvm.{name}.v16f32", x.type, x))

    return apply


least, most = _define_choice("<"), _define_choice(">")
magnitude, root = _define_function("fabs"), _define_function("sqrt")


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 as its lowest bit."""
    return emit(types.int64, (mask,), (_MASK,), lambda b, m: b.zext(b.bitcast(m, ir.IntType(LANES)), I64))


@intrinsic
def pick(_: Any, value: Any, lane: Any) -> Any:
    """One lane's number."""
    kind = types.float32 if value == FLOATS else types.int32
    return emit(kind, (value, lane), (value, types.int32), lambda b, x, i: b.extract_element(x, i))


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The position of a scalar's lowest bit that is set."""
    false = ir.IntType(1)(0)
    return emit(types.int64, (number,), (types.int64,), lambda b, n: b.cttz(n, false))


@intrinsic
def highest_bit(_: Any, number: Any) -> Any:
    """The position of a scalar's highest bit that is set."""
    false = ir.IntType(1)(0)
    return emit(types.int64, (number,), (types.int64,), lambda b, n: b.sub(I64(63), b.ctlz(n, false)))


@intrinsic
def pair_sums(_: Any, first: Any, second: Any) -> Any:
    """The sums of neighbours along 32 integers."""

    def build(b: Any, x: Any, y: Any) -> Any:
        return b.add(*(shuffle(b, x, y, list(range(start, 2 * LANES, 2))) for start in (0, 1)))

    return emit(INTS, (first, second), (INTS, INTS), build)


@intrinsic
def least_halves(_: Any, pairs: Any) -> Any:
    """For lanes that each hold two unsigned 16-bit numbers: the least of each, as one such pair."""

    def build(b: Any, x: Any) -> Any:
        halves = b.bitcast(x, ir.VectorType(ir.IntType(16), 2 * LANES))
        for count in (16, 8, 4, 2):
            low, high = (shuffle(b, halves, halves, list(range(k, k + count))) for k in (0, count))
            halves = b.select(b.icmp_unsigned("<", low, high), low, high)
        return b.zext(b.bitcast(halves, I32), I64)

    return emit(types.int64, (pairs,), (INTS,), build)


@intrinsic
def permute(_: Any, values: Any, lanes: Any) -> Any:
    """In each lane, the integer of the lane that `lanes` names there."""

    def build(b: Any, x: Any, order: Any) -> Any:
        result = x
        for lane in map(I32, range(LANES)):
            result = b.insert_element(result, b.extract_element(x, b.extract_element(order, lane)), lane)
        return result

    return emit(INTS, (values, lanes), (INTS, INTS), build)


@intrinsic
def shift_bytes(_: Any, words: Any, up: Any, down: Any) -> Any:
    """Adds to each byte and then subtracts from it, stopping at 255 and at 0."""

    def build(b: Any, *values: Any) -> Any:
        x, more, less = (b.bitcast(each, ir.VectorType(I8, 4 * LANES)) for each in values)
        x = call_llvm(b, "llvm.uadd.sat.v64i8", x.type, x, more)
        return b.bitcast(call_llvm(b, "llvm.usub.sat.v64i8", x.type, x, less), values[0].type)

    return emit(INTS, (words, up, down), (INTS,) * 3, build)


@intrinsic
def as_ints(_: Any, value: Any) -> Any:
    """The bits of floats."""
    return emit(INTS, (value,), (FLOATS,), lambda b, x: b.bitcast(x, _vector(INTS)))


@intrinsic
def as_floats(_: Any, value: Any) -> Any:
    """The floats with these bits."""
    return emit(FLOATS, (value,), (INTS,), lambda b, x: b.bitcast(x, _vector(FLOATS)))
