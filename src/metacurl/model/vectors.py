"""A vector of eight floats for compiled code, with arithmetic, loads, stores, exp and log.

Numba vectorises neither indexed loads nor its own exp and log, and its loops over a few dozen
states spend longer on their ends than on their work. LLVM fits these vectors to any processor.
Arrays are C-ordered and indexed as if flat, and no index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from metacurl.model.machine import inlined

LANES = 8
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_FLOATS, _WORDS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(_I64, LANES)
_FLAGS = ("contract",)


class _Vector(types.Type):
    pass


_VECTOR = _Vector("metacurl_vector")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _repeated(builder: Any, value: Any) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, LANES)(None))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def result(_: Any) -> Any:
        return lambda left, right: _VECTOR if _VECTOR in (left, right) else None

    @lower_builtin(operation, _VECTOR, _VECTOR)
    @lower_builtin(operation, _VECTOR, types.float64)
    @lower_builtin(operation, types.float64, _VECTOR)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*(_repeated(builder, a) for a in args), flags=_FLAGS)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)


def _instruction_for(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code. An array becomes its address."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def lowered(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                return value

            values = map(lowered, signature.args[0], cgutils.unpack_tuple(builder, args[0]))
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else emitted

        @intrinsic
        def call(_: Any, *kinds: Any) -> Any:
            if any(getattr(kind, "layout", "C") != "C" for kind in kinds):
                return None  # refused when it is compiled, since it would be misread
            return result(types.StarArgTuple.from_types(kinds)), generate

        return call

    return decorate


def _at(builder: Any, array: Any, index: Any, kind: Any = _FLOATS) -> Any:
    return builder.bitcast(builder.gep(array, [index]), kind.as_pointer())


@_instruction_for(_VECTOR)
def filled(builder: Any, number: Any) -> Any:
    """A float in every lane, or the bits of an integer, which can be chosen and stored."""
    return builder.bitcast(_repeated(builder, number), _FLOATS)


@_instruction_for(_VECTOR)
def load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(_at(builder, array, index), align=8)


@_instruction_for(types.none)
def store(builder: Any, array: Any, index: Any, vector: Any) -> None:
    builder.store(vector, _at(builder, array, index), align=8)


@_instruction_for(_VECTOR)
def gather(builder: Any, array: Any, start: Any, indices: Any, index: Any) -> Any:
    """array[start + indices[index + lane]], for indices of 32 bits."""
    vector, array = _FLOATS(None), builder.gep(array, [start])
    for lane in range(0, LANES, 2):  # loads are the bottleneck, so one fetches two indices
        both = builder.load(_at(builder, indices, builder.add(index, _I64(lane)), _I64), align=4)
        halves = builder.and_(both, _I64(2**32 - 1)), builder.lshr(both, _I64(32))
        for place, half in enumerate(halves, lane):
            entry = builder.load(builder.gep(array, [half]))
            vector = builder.insert_element(vector, entry, _I32(place))
    return vector


@_instruction_for(_VECTOR)
def _with_lane(builder: Any, vector: Any, lane: Any, array: Any, index: Any) -> Any:
    return builder.insert_element(vector, builder.load(builder.gep(array, [index])), lane)


@_instruction_for(types.none)
def _store_lane(builder: Any, vector: Any, lane: Any, array: Any, index: Any) -> None:
    address = _at(builder, array, index, ir.DoubleType())
    builder.store(builder.extract_element(vector, lane), address)


@inlined
def load_some(array: Any, index: int, count: int) -> Any:
    """At most `count` entries, and zeros after them."""
    if count >= LANES:
        return load(array, index)
    vector = filled(0.0)
    for lane in range(LANES - 1):
        if lane < count:
            vector = _with_lane(vector, lane, array, index + lane)
    return vector


@inlined
def store_some(array: Any, index: int, count: int, vector: Any) -> None:
    if count >= LANES:
        store(array, index, vector)
        return
    for lane in range(LANES - 1):
        if lane < count:
            _store_lane(vector, lane, array, index + lane)


@_instruction_for(types.float64)
def total(builder: Any, vector: Any) -> Any:
    parts = [builder.extract_element(vector, _I32(lane)) for lane in range(LANES)]
    while (half := len(parts) // 2) > 0:
        parts = list(map(builder.fadd, parts[:half], parts[half:]))
    return parts[0]


@_instruction_for(_VECTOR)
def if_less(builder: Any, *values: Any) -> Any:
    """if_less(a, b, c, d) is c in the lanes where a < b, and d in the others."""
    left, right, then, otherwise = (_repeated(builder, value) for value in values)
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@inlined
def least(first: Any, second: Any) -> Any:
    return if_less(second, first, second, first)


@inlined
def most(first: Any, second: Any) -> Any:
    return if_less(first, second, second, first)


_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves an integer as a float's exponent in the low bits


@_instruction_for(_VECTOR)
def _two_to(builder: Any, rounded: Any) -> Any:
    """2 ** n, from n + _ROUNDER."""
    return builder.bitcast(builder.shl(builder.bitcast(rounded, _WORDS), _WORDS(52)), _FLOATS)


@_instruction_for(_VECTOR)
def _exponent(builder: Any, vector: Any) -> Any:
    """floor(log2(vector)) + _ROUNDER."""
    field = builder.lshr(builder.bitcast(vector, _WORDS), _WORDS(52))
    return builder.bitcast(builder.or_(field, _WORDS(0x4338 << 48)), _FLOATS)


_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_TAYLOR = Polynomial(1 / np.cumprod(np.arange(1.0, 16.0)))  # of (exp(r) - 1) / r
_EXP = tuple(_TAYLOR.convert([-0.35, 0.35], Chebyshev).truncate(10).convert(kind=Polynomial).coef)
_LOG = tuple(2 / np.arange(1.0, 20.0, 2.0))  # of 2 atanh(r) / r, in r ** 2
_NEGLIGIBLE_EXPONENT = -300.0  # keeps products of probabilities clear of slow subnormal numbers


@inlined
def _series(c: Any, x: Any) -> Any:
    """Ten terms, in parts that the processor can work on at the same time."""
    square = x * x
    fourth = square * square
    high = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square + (c[8] + c[9] * x) * fourth
    return (c[0] + c[1] * x) + (c[2] + c[3] * x) * square + high * fourth


@inlined
def exp(x: Any) -> Any:
    """For x <= 700. It is 0 where x is very negative."""
    rounded = x * 1.4426950408889634 + _ROUNDER
    power = rounded - _ROUNDER
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    result = (_series(_EXP, rest) * rest + 1.0) * _two_to(rounded)
    return if_less(x, _NEGLIGIBLE_EXPONENT, 0.0, result)


@inlined
def log(x: Any) -> Any:
    """For x from 1e-300 to 1e300."""
    power = _exponent(x * 1.4142135623730951) - _ROUNDER
    mantissa = x * _two_to(_ROUNDER - power)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return power * _LN2_HIGH + (_series(_LOG, ratio * ratio) * ratio + power * _LN2_LOW)
