"""A numba type for up to 64 numbers that are computed on at once, one for each chain or draw.

`Lanes` take the usual operators, with each other or with a scalar. A comparison gives one
`uint64` with a bit per lane, which is also how spins are stored. The type is a plain LLVM vector,
so it becomes AVX-512, AVX2 or NEON code without depending on the loop vectorizer's choices.

Everything here works only inside a kernel.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64

Lanes: TypeAlias = Any
"""A `SimdVector` value, in the annotations of kernels."""


class SimdVector(types.Type):
    """The numba type of `count` values of one machine type, which are computed on together."""

    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(name=f"SimdVector({dtype}, {count})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(SimdVector)
class _SimdVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: SimdVector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _first_vector(*operands: Any) -> Any:
    return next((operand for operand in operands if isinstance(operand, SimdVector)), None)


def _as_vector(context: Any, builder: Any, value: Any, source: Any, vector: SimdVector) -> Any:
    if isinstance(source, SimdVector):
        return value
    blank = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.count)(None))


def _operands(context: Any, builder: Any, sources: Any, values: Any) -> list[Any]:
    vector = _first_vector(*sources)
    return [
        _as_vector(context, builder, value, source, vector)
        for value, source in zip(values, sources, strict=True)
    ]


def _define(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Make a binary operator work on two vectors of one type, or on a vector and a scalar."""

    @type_callable(function)
    def infer(_context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            vector = _first_vector(left, right)
            fits = all(side == vector or isinstance(side, types.Number) for side in (left, right))
            return (result or vector) if vector and fits else None

        return typer

    @lower_builtin(function, SimdVector, SimdVector)
    @lower_builtin(function, SimdVector, types.Number)
    @lower_builtin(function, types.Number, SimdVector)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = _operands(context, builder, signature.args, values)
        return emit(builder, _first_vector(*signature.args), left, right)


def _arithmetic(name: str, signed: str, unsigned: str, floating: str) -> None:
    """Define an operator and its in-place form, from the LLVM instruction for each kind of type."""

    def emit(builder: Any, vector: SimdVector, left: Any, right: Any) -> Any:
        if vector.is_float:
            # Fusing a multiply and an add is the only liberty taken with floating point.
            return getattr(builder, floating)(left, right, flags=("contract",))
        return getattr(builder, signed if vector.dtype.signed else unsigned)(left, right)

    _define(getattr(operator, f"__{name}__"), emit)
    _define(getattr(operator, f"__i{name}__"), emit)


_arithmetic("add", "add", "add", "fadd")
_arithmetic("sub", "sub", "sub", "fsub")
_arithmetic("mul", "mul", "mul", "fmul")
_arithmetic("truediv", "sdiv", "udiv", "fdiv")
_arithmetic("and", "and_", "and_", "")
_arithmetic("or", "or_", "or_", "")
_arithmetic("xor", "xor", "xor", "")
_arithmetic("lshift", "shl", "shl", "")
_arithmetic("rshift", "ashr", "lshr", "")


def _is_greater(builder: Any, vector: SimdVector, left: Any, right: Any) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(">", left, right)
    compare = builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned
    return compare(">", left, right)


def _greater_bits(builder: Any, vector: SimdVector, left: Any, right: Any) -> Any:
    bits = builder.bitcast(_is_greater(builder, vector, left, right), ir.IntType(vector.count))
    return builder.zext(bits, ir.IntType(LANES))


def _larger(builder: Any, vector: SimdVector, left: Any, right: Any) -> Any:
    return builder.select(_is_greater(builder, vector, left, right), left, right)


def _smaller(builder: Any, vector: SimdVector, left: Any, right: Any) -> Any:
    return builder.select(_is_greater(builder, vector, right, left), left, right)


def maximum(left: Lanes, right: Lanes) -> Lanes:
    """The larger value in each lane."""
    raise TypeError("lanes exist only inside kernels")


def minimum(left: Lanes, right: Lanes) -> Lanes:
    """The smaller value in each lane."""
    raise TypeError("lanes exist only inside kernels")


_define(operator.gt, _greater_bits, result=types.uint64)
_define(maximum, _larger)
_define(minimum, _smaller)


@intrinsic
def broadcast(_typing: Any, scalar: Any, words: Any) -> Any:
    """Copy a scalar into every lane. An element of the array `words` has one bit for each lane."""
    vector = SimdVector(types.unliteral(scalar), words.dtype.bitwidth)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[0], scalar, vector)

    return vector(scalar, words), emit


@intrinsic
def where(_typing: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """`if_set` in the lanes whose bit is set, and `if_clear` in the others."""
    vector = _first_vector(if_set, if_clear)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low_bits = builder.trunc(values[0], ir.IntType(vector.count))
        mask = builder.bitcast(low_bits, ir.VectorType(ir.IntType(1), vector.count))
        return builder.select(mask, *_operands(context, builder, signature.args[1:], values[1:]))

    return vector(types.uint64, if_set, if_clear), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


@intrinsic(prefer_literal=True)
def load(_typing: Any, array: Any, row: Any, count: Any) -> Any:
    """Row `row` of a C-contiguous array whose rows hold `count` (a constant) values."""
    return _loader(array, count, by_row=True)


@intrinsic(prefer_literal=True)
def load_from(_typing: Any, array: Any, start: Any, count: Any) -> Any:
    """The `count` (a constant) values of a C-contiguous array from index `start` on."""
    return _loader(array, count, by_row=False)


def _loader(array: Any, count: Any, *, by_row: bool) -> Any:
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    vector = SimdVector(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        offset = builder.mul(values[1], values[1].type(vector.count if by_row else 1))
        address = _address(
            context, builder, array, values[0], offset, context.get_value_type(vector)
        )
        return builder.load(address, align=1)

    return vector(array, types.intp, count), emit


@intrinsic
def width(_typing: Any, words: Any) -> Any:
    """The number of lanes that an element of the array `words` holds, as a constant."""
    count = types.literal(words.dtype.bitwidth)

    def emit(context: Any, _builder: Any, _signature: Any, _values: Any) -> Any:
        return context.get_constant(types.intp, count.literal_value)

    return count(words), emit


@intrinsic
def store(_typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """Write a vector to row `row` of a C-contiguous array whose rows are as long as it."""
    if array.dtype != vector.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        offset = builder.mul(values[1], values[1].type(vector.count))
        address = _address(context, builder, array, values[0], offset, values[2].type)
        builder.store(values[2], address, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start bringing `array[index]` into the processor's cache."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address, flag = (
            _address(context, builder, array, values[0], values[1], ir.IntType(8)),
            ir.IntType(32),
        )
        declared = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def convert(_typing: Any, vector: Any, dtype: Any) -> Any:
    """Lanes as the nearest values of a floating-point `dtype`, or signed integers as wider ones."""
    result = SimdVector(dtype.instance_type, vector.count)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if result == vector:
            return values[0]
        change = builder.sitofp if result.is_float else builder.sext
        if vector.is_float:
            is_wider = result.dtype.bitwidth > vector.dtype.bitwidth
            change = builder.fpext if is_wider else builder.fptrunc
        return change(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def sqrt(_typing: Any, vector: Any) -> Any:
    """The square root in each lane."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{vector.count}f{vector.dtype.bitwidth}"
        declared = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, declared, name), values)

    return vector(vector), emit


@intrinsic
def view(_typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits, read as values of `dtype`."""
    element = dtype.instance_type
    result = SimdVector(element, vector.count * vector.dtype.bitwidth // element.bitwidth)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def join(_typing: Any, first: Any, second: Any) -> Any:
    """Two vectors of one type, end to end."""
    result = SimdVector(first.dtype, 2 * first.count)

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        order = ir.VectorType(ir.IntType(32), result.count)(list(range(result.count)))
        return builder.shuffle_vector(*values, order)

    return result(first, first), emit
