"""A Numba number type that holds eight floats and computes on all of them at once.

Filters are recursions in time, which a compiler cannot vectorise. An optimiser, though, wants the
same recursion at a point and at its finite-difference neighbours. With one neighbour in each SIMD
lane, a likelihood and seven derivatives cost what the likelihood alone would, and the filter
still reads like the scalar formula. LLVM maps the type onto whatever registers the CPU has.
"""

import mmap
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.np.arrayobj import populate_array

from app.forecasting.arrays import Floats
from app.forecasting.kernels.jit import in_place, inner

WIDTH = 8

Lanes: TypeAlias = Any
"""Eight floats. Arithmetic with a float or an integer applies it to every lane."""
LaneArray: TypeAlias = Any
"""A one-dimensional array of `Lanes`."""

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None


_lanes = _LanesType("Lanes")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _broadcast(context: Any, builder: Any, source: Any, _target: Any, number: Any) -> Any:
    number = context.cast(builder, number, source, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)([0] * WIDTH))


extending.lower_cast(types.Float, _LanesType)(_broadcast)
extending.lower_cast(types.Integer, _LanesType)(_broadcast)


def _define_operator(symbol: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes) if _lanes in (left, right) else None

    def lower(_context: Any, builder: Any, _signature: Any, operands: Any) -> Any:
        return getattr(builder, instruction)(*operands, flags=("contract",))

    extending.type_callable(symbol)(lambda _context: typer)
    extending.lower_builtin(symbol, _LanesType, _LanesType)(lower)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _primitive(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function for kernels whose body is the LLVM code that `emit(builder, *arguments)` adds."""

    def placeholder(*_arguments: Any) -> Any:
        raise NotImplementedError("lanes exist only inside kernels")

    template = types.Function(
        type(
            "Primitive",
            (templates.ConcreteTemplate,),
            {"key": placeholder, "cases": [signature]},
        )
    )
    templates.infer_global(placeholder, template)
    extending.lower_builtin(placeholder, *signature.args)(
        lambda _context, builder, _signature, arguments: emit(builder, *arguments)
    )
    return placeholder


def _llvm(name: str, result: Any = _VECTOR) -> Callable[..., Any]:
    def emit(builder: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [_VECTOR] * len(arguments))
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, arguments)

    return emit


splat = _primitive(_lanes(_lanes), lambda _builder, number: number)
sqrt = _primitive(_lanes(_lanes), _llvm("sqrt"))
log = _primitive(_lanes(_lanes), _llvm("log"))
exp = _primitive(_lanes(_lanes), _llvm("exp"))
maximum = _primitive(_lanes(_lanes, _lanes), _llvm("maxnum"))
largest = _primitive(types.float64(_lanes), _llvm("vector.reduce.fmax", ir.DoubleType()))
lane = _primitive(types.float64(_lanes, types.intp), ir.IRBuilder.extract_element)
with_lane = _primitive(_lanes(_lanes, types.float64, types.intp), ir.IRBuilder.insert_element)

_LANE_ARRAY = types.Array(_lanes, 1, "C", aligned=False)


def _view_as_lanes(_typing: Any, floats: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source = context.make_array(floats)(context, builder, arguments[0])
        view = context.make_array(_LANE_ARRAY)(context, builder)
        size = context.get_constant(types.intp, 8 * WIDTH)
        populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=[builder.sdiv(source.nitems, context.get_constant(types.intp, WIDTH))],
            strides=[size],
            itemsize=size,
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, floats, arguments[0])
        return view._getvalue()

    return _LANE_ARRAY(floats), emit


_as_lanes = extending.intrinsic(_view_as_lanes)
_advise = types.ExternalFunction("madvise", types.int32(types.uintp, types.uintp, types.int32))
_HUGE_PAGES, _PAGE, _LARGE = (
    getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL),
    mmap.PAGESIZE,
    1 << 22,
)


@inner
def empty(count: int) -> LaneArray:
    """Room for `count` lanes, each on a cache line of its own."""
    floats = np.empty((count + 1) * WIDTH)
    if floats.nbytes >= _LARGE:  # As NumPy does. Mapping small pages would outweigh the filter.
        _advise(np.int64(floats.ctypes.data) // _PAGE * _PAGE, floats.nbytes, _HUGE_PAGES)
    offset = (WIDTH - np.int64(floats.ctypes.data) // 8 % WIDTH) % WIDTH
    return _as_lanes(floats[offset : offset + count * WIDTH])


@inner
def zeros(count: int) -> LaneArray:
    result = empty(count)
    for i in range(count):
        result[i] = splat(0.0)
    return result


@inner
def from_floats(numbers: Floats) -> LaneArray:
    """Each number in all lanes."""
    result = empty(len(numbers))
    for i in range(len(numbers)):
        result[i] = splat(numbers[i])
    return result


@inner
def to_floats(array: LaneArray) -> Floats:
    """The first lane of each."""
    result = np.empty(len(array))
    for i in range(len(array)):
        result[i] = lane(array[i], 0)
    return result


@in_place
def add_log(total: Lanes, product: Lanes, factor: Lanes) -> tuple[Lanes, Lanes]:
    """Add log(factor) to a sum held as `total + log(product)`, seldom taking a logarithm."""
    product *= factor
    if not 1e-100 < lane(product, 0) < 1e100:
        return total + log(product), splat(1.0)
    return total, product
