"""Portable SIMD for numba kernels.

A function under `@vectorized` runs once, at compile time. Its arguments are symbols,
and arithmetic on them emits LLVM vector instructions, which LLVM maps to the CPU at
hand. Ordinary Python loops in such a function unroll; `CodeEmitter.range` and `CodeEmitter.emit_if`
emit loops and branches that happen at run time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from ..._utils.types import Array

_CONFIGURED_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
#: The CPU features that numba compiles for.
CPU_FEATURES = get_host_cpu_features() if _CONFIGURED_FEATURES is None else _CONFIGURED_FEATURES
#: Float32 values in a register.
REGISTER = 16 if "+avx512f" in CPU_FEATURES else 8
#: Whether `Value.multiply_pairs` is available.
HAS_PAIR_MULTIPLY = ("+avx512bw" if REGISTER == 16 else "+avx2") in CPU_FEATURES
#: Values in one vector: four registers' worth, to hide the latency of multiply-adds.
LANES = 4 * REGISTER
#: Rows for a `emit_matmul`. Three vectors of sums fill 12 of AVX2's 16 registers.
BLOCK = 3
#: The most rows for a `emit_matmul`. AVX-512 has twice the registers.
MAX_BLOCK_ROWS = BLOCK * REGISTER // 8

FLOAT = ir.FloatType()
DOUBLE = ir.DoubleType()
INT16 = ir.IntType(16)
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Return an array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    offset = -raw.__array_interface__["data"][0] % 64
    return raw[offset : offset + size].view(dtype).reshape(shape)


def _make_arithmetic_operator(on_floats: str, on_integers: str, reflected: bool = False) -> Any:
    def operator(self: Value, other: Operand) -> Value:
        operands = [self.raw, self.coerce_operand(other).raw]
        emit = getattr(self.builder, on_floats if self.is_float else on_integers)
        return Value(self.builder, emit(*(operands[::-1] if reflected else operands)))

    return operator


def _make_comparison_operator(symbol: str) -> Any:
    def operator(self: Value, other: Operand) -> Value:
        emit = self.builder.fcmp_ordered if self.is_float else self.builder.icmp_signed
        return Value(self.builder, emit(symbol, self.raw, self.coerce_operand(other).raw))

    return operator


class Value:
    """A scalar or a vector in the code being emitted."""

    def __init__(self, builder: ir.IRBuilder, raw: ir.Value) -> None:
        self.builder = builder
        self.raw = raw
        self.lanes: int = getattr(raw.type, "count", 0)
        self.element: ir.Type = getattr(raw.type, "element", raw.type)
        self.is_float = not isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _make_arithmetic_operator("fadd", "add")
    __mul__ = __rmul__ = _make_arithmetic_operator("fmul", "mul")
    __sub__ = _make_arithmetic_operator("fsub", "sub")
    __rsub__ = _make_arithmetic_operator("fsub", "sub", reflected=True)
    __truediv__ = _make_arithmetic_operator("fdiv", "sdiv")
    __xor__ = _make_arithmetic_operator("", "xor")
    __and__ = _make_arithmetic_operator("", "and_")
    __lshift__ = _make_arithmetic_operator("", "shl")
    __rshift__ = _make_arithmetic_operator("", "lshr")
    shift_signed = _make_arithmetic_operator("", "ashr")
    __lt__ = _make_comparison_operator("<")
    __le__ = _make_comparison_operator("<=")
    __gt__ = _make_comparison_operator(">")
    equals = _make_comparison_operator("==")

    def __neg__(self) -> Value:
        return Value(self.builder, self.builder.fneg(self.raw))

    def __abs__(self) -> Value:
        return self.call("fabs")

    def coerce_operand(self, other: Operand) -> Value:
        """Return `other` with this value's type, repeated across the lanes if need be."""
        if not isinstance(other, Value):
            other = Value(self.builder, self.element(other))
        return other.broadcast(self.lanes) if self.lanes and not other.lanes else other

    def broadcast(self, lanes: int = LANES) -> Value:
        """Repeat a scalar across a vector."""
        single = ir.VectorType(self.element, 1)(ir.Undefined)
        single = self.builder.insert_element(single, self.raw, INT32(0))
        return Value(self.builder, single).shuffle_lanes([0] * lanes)

    def shuffle_lanes(self, lanes: Sequence[int]) -> Value:
        """Return a vector of the given lanes."""
        mask = ir.VectorType(INT32, len(lanes))(list(lanes))
        return Value(self.builder, self.builder.shuffle_vector(self.raw, self.raw, mask))

    def join(self, other: Value) -> Value:
        """Return this vector's lanes followed by those of another of the same type."""
        mask = ir.VectorType(INT32, 2 * self.lanes)(list(range(2 * self.lanes)))
        return Value(self.builder, self.builder.shuffle_vector(self.raw, other.raw, mask))

    def reduce(self, combine: Callable[[Value, Value], Value]) -> Value:
        """Combine the lanes pairwise, in a fixed order, into a scalar."""
        if self.lanes == 1:
            return Value(self.builder, self.builder.extract_element(self.raw, INT32(0)))
        half = self.lanes // 2
        return combine(
            self.shuffle_lanes(range(half)), self.shuffle_lanes(range(half, 2 * half))
        ).reduce(combine)

    def sum(self) -> Value:
        """Add up the lanes, and return a float64."""
        return self.reduce(Value.__add__).convert("fpext", DOUBLE)

    def convert(self, instruction: str, element: ir.Type, lanes: int = 0) -> Value:
        """Apply an LLVM conversion, such as "bitcast" or "sitofp"."""
        lanes = lanes or self.lanes
        target = ir.VectorType(element, lanes) if lanes else element
        return Value(self.builder, getattr(self.builder, instruction)(self.raw, target))

    def call(self, name: str, *others: Operand) -> Value:
        """Apply an LLVM intrinsic whose operands and result all have this vector's type."""
        operands = [self.raw, *(self.coerce_operand(other).raw for other in others)]
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(self.raw.type, [self.raw.type] * len(operands)),
            f"llvm.{name}.v{self.lanes}{self.element.intrinsic_name}",
        )
        return Value(self.builder, self.builder.call(function, operands))

    def fma(self, factor: Operand, addend: Operand) -> Value:
        """Return self * factor + addend, in one instruction where the CPU has it."""
        return self.call("fmuladd", factor, addend)

    def multiply_pairs(self, other: Value) -> Value:
        """Read each int32 of two registers as two int16, and add their two products."""
        name = "llvm.x86.avx512.pmaddw.d.512" if REGISTER == 16 else "llvm.x86.avx2.pmadd.wd"
        operands = [value.convert("bitcast", INT16, 2 * REGISTER).raw for value in (self, other)]
        signature = ir.FunctionType(self.raw.type, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return Value(self.builder, self.builder.call(function, operands))

    def where(self, condition: Value, otherwise: Operand) -> Value:
        """Keep the lanes where `condition` holds."""
        chosen = self.builder.select(condition.raw, self.raw, self.coerce_operand(otherwise).raw)
        return Value(self.builder, chosen)

    def max(self, other: Operand) -> Value:
        """Return the larger value in each lane; a NaN in `self` stays."""
        return self.coerce_operand(other).where(self < other, self)

    def min(self, other: Operand) -> Value:
        """Return the smaller value in each lane; a NaN in `self` stays."""
        return self.coerce_operand(other).where(self > other, self)


Operand = Value | float


@dataclass(frozen=True)
class Pointer:
    """The elements of a C-ordered array, from some offset on."""

    builder: ir.IRBuilder
    raw: ir.Value
    #: The array's extent along its first axis, and the elements in one step along it.
    length: Value
    stride: Value

    def __add__(self, offset: Value | int) -> Pointer:
        return replace(
            self, raw=self.builder.gep(self.raw, [self.stride.coerce_operand(offset).raw])
        )

    def row(self, index: Value | int) -> Pointer:
        """Move along the array's first axis."""
        return self + self.stride * index

    def where(self, condition: Value, otherwise: Pointer) -> Pointer:
        """Point here if `condition` holds."""
        return replace(self, raw=self.builder.select(condition.raw, self.raw, otherwise.raw))

    def __getitem__(self, offset: Value | int) -> Value:
        return Value(self.builder, self.builder.load((self + offset).raw))

    def __setitem__(self, offset: Value | int, value: Value) -> None:
        """Store a scalar or a vector."""
        target = self.builder.bitcast((self + offset).raw, value.raw.type.as_pointer())
        self.builder.store(value.raw, target, align=4)

    def load_pair(self, offset: Value | int) -> Value:
        """Load two consecutive int16 as one int32."""
        source = self.builder.bitcast((self + offset).raw, INT32.as_pointer())
        return Value(self.builder, self.builder.load(source, align=2))

    def vector(self, offset: Value | int = 0, lanes: int = LANES) -> Value:
        """Load consecutive elements."""
        kind = ir.VectorType(self.raw.type.pointee, lanes)
        source = self.builder.bitcast((self + offset).raw, kind.as_pointer())
        return Value(self.builder, self.builder.load(source, align=4))


class Variable:
    """A value that changes inside run-time loops and branches."""

    def __init__(self, initial: Value) -> None:
        self._builder = initial.builder
        self._slot = cgutils.alloca_once_value(initial.builder, initial.raw)

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, new: Value) -> None:
        self._builder.store(new.raw, self._slot)


class CodeEmitter:
    """Control flow and constants in the code being emitted."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def constant(self, number: float, element: ir.Type = FLOAT, lanes: int = LANES) -> Value:
        """Return a constant vector, or a scalar if `lanes` is 0."""
        scalar = Value(self.builder, element(number))
        return scalar.broadcast(lanes) if lanes else scalar

    def sequence(self, numbers: Sequence[int]) -> Value:
        """Return a vector of the given int32 numbers."""
        return Value(self.builder, ir.VectorType(INT32, len(numbers))(list(numbers)))

    def range(self, stop: Value, start: Value | int = 0, step: Value | int = 1) -> Iterator[Value]:
        """Emit a loop; the body of the Python `for` becomes its body."""
        bounds = stop.coerce_operand(start).raw, stop.raw, stop.coerce_operand(step).raw
        with cgutils.for_range_slice(self.builder, *bounds) as (index, _):
            yield Value(self.builder, index)

    def emit_if(self, condition: Value) -> AbstractContextManager[Any]:
        """Emit a branch; the body of the Python `with` becomes its body."""
        return self.builder.if_then(condition.raw)


def _make_symbol(
    context: Any, builder: ir.IRBuilder, kind: types.Type, raw: Any
) -> Pointer | Value:
    if not isinstance(kind, types.Array):
        return Value(builder, raw)
    if kind.layout != "C":
        raise TypeError(f"Vectorized code needs C-ordered arrays, got {kind}.")
    array = context.make_array(kind)(context, builder, raw)
    length, *others = (Value(builder, n) for n in cgutils.unpack_tuple(builder, array.shape))
    return Pointer(builder, array.data, length, math.prod(others, start=length.coerce_operand(1)))


def vectorized(emit: Callable[..., None]) -> Any:
    """Make `emit(code, *symbols)` callable from kernels, without its first argument.

    Arrays arrive as `Pointer` and numbers as `Value`. Nothing checks bounds.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> Any:
        arguments = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
        emit(
            CodeEmitter(builder),
            *(_make_symbol(context, builder, kind, raw) for kind, raw in arguments),
        )
        return context.get_dummy_value()

    def declare(typing_context: Any, *kinds: types.Type) -> Any:
        return types.void(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(declare)


def emit_matmul(
    code: CodeEmitter,
    start: Sequence[Value],
    matrix: Pointer,
    stride: Value,
    vectors: Pointer,
    depth: Value,
    depth_stride: Value | int = 1,
) -> list[Value]:
    """Return start[i] + Σₖ matrix[i·stride + k·depth_stride] · (k-th vector), in registers.

    If `start` is int32, the matrix is int16, and each product is that of `multiply_pairs`.
    """
    # Taking each vector a quarter at a time leaves just enough registers for the factors.
    quarters = range(0, LANES, REGISTER)
    is_float = start[0].is_float
    sums = [
        [Variable(value.shuffle_lanes(range(q, q + REGISTER))) for q in quarters] for value in start
    ]
    rows = [matrix + stride * i for i in range(len(sums))]
    for k in code.range(depth):
        offset = k * depth_stride
        scalars = [row[offset] if is_float else row.load_pair(offset) for row in rows]
        factors = [scalar.broadcast(REGISTER) for scalar in scalars]
        for q, totals in zip(quarters, zip(*sums, strict=True), strict=True):
            part = vectors.vector(k * LANES + q, REGISTER)
            for factor, total in zip(factors, totals, strict=True):
                if is_float:
                    total.value = part.fma(factor, total.value)
                else:
                    total.value += part.multiply_pairs(factor)
    return [a.value.join(b.value).join(c.value.join(d.value)) for a, b, c, d in sums]


def sum_lanes(vectors: list[Value]) -> Value:
    """Return a vector of each vector's sum. Their number is a power of two."""
    count = len(vectors)
    lanes = vectors[0].lanes
    # Each step adds the halves of every part: side by side first, and then within one vector.
    part = lanes
    while part > 1:
        if len(vectors) > 1:
            vectors = [a.join(b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
        low = [i for i in range(vectors[0].lanes) if i % part < part // 2]
        part //= 2
        vectors = [v.shuffle_lanes(low) + v.shuffle_lanes([i + part for i in low]) for v in vectors]
    return vectors[0].shuffle_lanes(range(count))


def transpose(rows: list[Value]) -> list[Value]:
    """Return the columns of a square block whose side is a power of two."""
    n = len(rows)
    halves = [[i // 2 + i % 2 * n + offset for i in range(n)] for offset in (0, n // 2)]
    for _ in range(n.bit_length() - 1):  # perfect shuffles
        rows = [
            rows[i].join(rows[i + n // 2]).shuffle_lanes(h) for i in range(n // 2) for h in halves
        ]
    return rows


def clamp(x: Value, limit: float) -> Value:
    """Clip to ±limit. Comparing bit patterns leaves the floating-point units free."""
    above, below = np.array([limit, -limit], np.float32).view(np.int32).tolist()
    bits = x.convert("bitcast", INT32).call("smin", above).call("umin", below)
    return bits.convert("bitcast", FLOAT)


def exp_parts(x: Value, rate: float) -> tuple[Value, Value, Value]:
    """Return (a, b, c) with a·b/c = exp(rate·x) within 1e-6, for x clipped to ±30.

    `a` is a power of two and b/c is a minimax [2/2] approximant of the rest. Callers
    merge the division with their own.
    """
    x = clamp(x, 30.0)
    slope = rate / math.log(2)
    shifter = 1.5 * 2**23 + 127  # adding it rounds, and leaves an exponent in the low bits
    shifted = x.fma(slope, shifter)
    rest = x.fma(slope, -(shifted - shifter))
    even = rest.fma(rest, 25.0391064)
    power = (shifted.convert("bitcast", INT32) << 23).convert("bitcast", FLOAT)
    odd = 8.67783928
    return power, rest.fma(odd, even), rest.fma(-odd, even)


def exp(x: Value) -> Value:
    """Return exp(x), for x clipped to ±30."""
    power, numerator, denominator = exp_parts(x, 1.0)
    return power * numerator / denominator


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Evaluate by Horner's rule; the constant term comes first."""
    result = x.coerce_operand(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.fma(x, coefficient)
    return result


def log(x: Value) -> Value:
    """Return ln(x) within 3e-7 of its size. It is 0 at 1, and finite at 0."""
    bits = x.convert("bitcast", INT32)
    exponent = (bits - 0x3F3504F3).shift_signed(23)  # leaves a mantissa in [√½, √2)
    mantissa = (bits - (exponent << 23)).convert("bitcast", FLOAT)
    s = (mantissa - 1) / (mantissa + 1)
    series = s * polynomial(s * s, [2, 2 / 3, 2 / 5, 2 / 7])  # 2·artanh(s)
    return exponent.convert("sitofp", FLOAT).fma(math.log(2), series)
