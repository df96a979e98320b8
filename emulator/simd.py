"""Explicit vectors for Numba. They are LLVM's own, so they become whatever the processor has.

Numba widens all integer arithmetic to 64 bits and cannot turn comparisons into bit masks, so its
automatic vectorisation does not reach 16-bit lanes. Here, operators act lane by lane and wrap, an
integer operand stands for all lanes, and a comparison gives a vector of one-bit lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, njit
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
#: Decorates the parts of a kernel.
inline: _Decorator = njit(
    forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy", _nrt=False
)
intrinsic: _Decorator = extending.intrinsic


class Vector(types.Type):
    """`count` integers of `width` bits."""

    def __init__(self, count: int, width: int, *, signed: bool = False) -> None:
        self.count, self.width, self.signed = count, width, signed
        self.llvm = ir.VectorType(ir.IntType(width), count)
        super().__init__(f"{'i' if signed else 'u'}{width}x{count}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _primitive(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> tuple[Any, Any]:
    """An intrinsic's signature and body. `emit` takes LLVM's builder and the arguments' values."""
    return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    first = values[0].type
    suffix = f"v{first.count}{first.element}" if isinstance(first, ir.VectorType) else str(first)
    prototype = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}"), values)


def _lanes(builder: Any, kind: Vector, value: Any) -> Any:
    """A vector as it is, or a 64-bit integer in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    zeros, lane = ir.Constant(kind.llvm, None), builder.trunc(value, kind.llvm.element)
    first = builder.insert_element(zeros, lane, ir.IntType(32)(0))
    return builder.shuffle_vector(first, zeros, ir.Constant(ir.VectorType(ir.IntType(32), kind.count), None))


def _binary(emit: Callable[..., Any], *, compares: bool = False) -> Any:
    @intrinsic
    def apply(_: Any, a: Vector, b: Any) -> Any:
        result = Vector(a.count, 1) if compares else a
        operands = (a, a if isinstance(b, Vector) else types.int64)
        return _primitive(result, operands, lambda builder, x, y: emit(builder, a.signed, x, _lanes(builder, a, y)))

    return apply


def _instruction(unsigned: str, signed: str | None = None) -> Any:
    return _binary(
        lambda builder, is_signed, x, y: getattr(builder, signed if is_signed and signed else unsigned)(x, y)
    )


def _comparison(symbol: str) -> Any:
    def emit(builder: Any, signed: bool, x: Any, y: Any) -> Any:
        return (builder.icmp_signed if signed else builder.icmp_unsigned)(symbol, x, y)

    return _binary(emit, compares=True)


def _function(name: str) -> Any:
    return _binary(lambda builder, signed, x, y: _call(builder, ("s" if signed else "u") + name, x.type, x, y))


def _overload(apply: Any, *symbols: Any) -> None:
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None)


_overload(_instruction("add"), operator.add, operator.iadd)
_overload(_instruction("sub"), operator.sub)
_overload(_instruction("mul"), operator.mul)
_overload(_instruction("and_"), operator.and_, operator.iand)
_overload(_instruction("or_"), operator.or_, operator.ior)
_overload(_instruction("xor"), operator.xor)
_overload(_instruction("shl"), operator.lshift)
_overload(_instruction("lshr", "ashr"), operator.rshift)
_overload(_comparison("=="), operator.eq)
_overload(_comparison("!="), operator.ne)
_overload(_comparison("<="), operator.le)
_overload(_comparison(">"), operator.gt)
overload(operator.invert)(lambda a: (lambda a: a ^ -1) if isinstance(a, Vector) else None)
minimum, maximum, saturating_add, saturating_sub = map(_function, ("min", "max", "add.sat", "sub.sat"))


@intrinsic
def full(_: Any, kind: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    made = kind.instance_type
    return _primitive(made, (kind, types.int64), lambda builder, _, lane: _lanes(builder, made, lane))


@intrinsic
def view(_: Any, kind: Any, vector: Vector) -> Any:
    """The same bits, as another kind of vector."""
    made = kind.instance_type
    return _primitive(made, (kind, vector), lambda builder, _, value: builder.bitcast(value, made.llvm))


@intrinsic
def convert(_: Any, kind: Any, vector: Vector) -> Any:
    """The same numbers, in wider or narrower lanes."""
    made = kind.instance_type
    name = "trunc" if made.width < vector.width else "sext" if vector.signed else "zext"
    return _primitive(made, (kind, vector), lambda builder, _, value: getattr(builder, name)(value, made.llvm))


@intrinsic
def where(_: Any, mask: Vector, vector: Vector) -> Any:
    """Zero the lanes outside `mask`."""
    zeros = ir.Constant(vector.llvm, None)
    return _primitive(vector, (mask, vector), lambda builder, keep, value: builder.select(keep, value, zeros))


@intrinsic
def bits(_: Any, mask: Vector) -> Any:
    """A comparison as an integer, with lane 0 in bit 0."""
    packed, whole = ir.IntType(mask.count), ir.IntType(64)
    return _primitive(types.int64, (mask,), lambda builder, value: builder.zext(builder.bitcast(value, packed), whole))


@intrinsic
def total(_: Any, vector: Vector) -> Any:
    """The sum of 64-bit lanes."""
    return _primitive(types.int64, (vector,), lambda builder, x: _call(builder, "vector.reduce.add", x.type.element, x))


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""
    kind = value if isinstance(value, Vector) else types.int64
    return _primitive(kind, (kind,), lambda builder, x: _call(builder, "ctpop", x.type, x))


@intrinsic
def lowest(_: Any, value: Any) -> Any:
    """The number of the lowest set bit. There must be one."""
    return _primitive(
        types.int64, (types.int64,), lambda builder, x: _call(builder, "cttz", x.type, x, cgutils.true_bit)
    )


@intrinsic
def without_lowest(_: Any, value: Any) -> Any:
    """`value & (value - 1)`, which in Numba's own arithmetic is undefined if only the top bit is set."""
    return _primitive(types.int64, (types.int64,), lambda builder, x: builder.and_(x, builder.sub(x, x.type(1))))


def _address(context: Any, builder: Any, array: Any, value: Any, kind: Vector, byte: Any) -> Any:
    start = context.make_array(array)(context, builder, value).data
    return builder.bitcast(builder.gep(builder.bitcast(start, cgutils.voidptr_t), [byte]), kind.llvm.as_pointer())


@intrinsic
def load_at(_: Any, kind: Any, array: Any, byte: Any) -> Any:
    """The vector that starts `byte` bytes into a contiguous array. Nothing checks the bounds."""
    made = kind.instance_type

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[1], made, values[2]), align=1)

    return made(kind, array, types.int64), emit


@intrinsic
def store_at(_: Any, array: Any, byte: Any, vector: Vector) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], vector, values[1]), align=1)

    return types.none(array, types.int64, vector), emit
