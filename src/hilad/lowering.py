"""Teach Numba the operations of `lanes.py`, as portable LLVM vector code. This imports Numba."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from hilad import lanes
from hilad.lanes import CACHE_LINE, LANES

VECTOR = ir.VectorType(ir.FloatType(), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    pass


LANE, INDEX = LanesType("lanes"), types.intp
MATRIX = types.Array(types.float32, 2, "C", readonly=True)  # which admits writable ones too
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _spread(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    single, word = context.cast(builder, number, kind, types.float32), ir.IntType(32)
    first = builder.insert_element(VECTOR(None), single, word(0))
    return builder.shuffle_vector(first, first, ir.VectorType(word, LANES)(None))


lower_cast(types.Number, LanesType)(_spread)


def _define(function: Callable[..., Any], signature: Any, emit: Callable[..., Any]) -> None:
    """Calls of `function` compile to `emit(context, builder, *arguments)`."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
            if function.__module__ != lanes.__name__ and LANE not in given:
                return None
            fits = all(
                self.context.can_convert(kind, types.float32 if wanted == LANE else wanted)
                for kind, wanted in zip(given, signature.args, strict=True)
                if kind != wanted
            )
            return signature if fits else None

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return emit(context, builder, *arguments) or context.get_dummy_value()

    infer_global(function)(Typing)
    lower_builtin(function, *signature.args)(lower)


def _cell(context: Any, builder: Any, matrix: Any, row: Any, column: Any) -> tuple[Any, Any]:
    """Its address, and how many cells its row has from there on."""
    array = context.make_array(MATRIX)(context, builder, matrix)
    address = cgutils.get_item_pointer(
        context, builder, MATRIX, array, [row, column], boundscheck=context.enable_boundscheck
    )
    return address, builder.sub(builder.extract_value(array.shape, 1), column)


def _load(context: Any, builder: Any, *place: Any) -> Any:
    address, left = _cell(context, builder, *place)
    whole, ragged = cgutils.alloca_once(builder, VECTOR), cgutils.alloca_once(builder, VECTOR)
    with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES)), True) as (full, short):
        with full:
            builder.store(builder.load(builder.bitcast(address, whole.type), align=4), whole)
        with short:
            builder.store(VECTOR(None), ragged)
            cgutils.raw_memcpy(builder, ragged, address, left, 4)
            builder.store(builder.load(ragged), whole)
    return builder.load(whole)


def _store(context: Any, builder: Any, matrix: Any, row: Any, start: Any, values: Any) -> None:
    address, left = _cell(context, builder, matrix, row, start)
    ragged = cgutils.alloca_once(builder, VECTOR)
    with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES)), True) as (full, short):
        with full:
            builder.store(values, builder.bitcast(address, ragged.type), align=4)
        with short:
            builder.store(values, ragged)
            cgutils.raw_memcpy(builder, address, ragged, left, 4)


def _slot(context: Any, builder: Any, tile: Any, row: Any) -> Any:
    """Where a tile's row holds its lanes. Rows are whole cache lines apart."""
    first, _ = _cell(context, builder, tile, row.type(0), row.type(0))
    padding = builder.and_(builder.neg(builder.ptrtoint(first, row.type)), row.type(CACHE_LINE - 1))
    _cell(context, builder, tile, row, row.type(lanes.TILE_WIDTH - 1))  # only to check bounds
    offset = builder.add(padding, builder.mul(row, row.type(4 * lanes.TILE_WIDTH)))
    octets = builder.bitcast(first, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(octets, [offset]), VECTOR.as_pointer())


def _put(context: Any, builder: Any, tile: Any, row: Any, values: Any) -> None:
    builder.store(values, _slot(context, builder, tile, row), align=CACHE_LINE)


def _get(context: Any, builder: Any, tile: Any, row: Any) -> Any:
    return builder.load(_slot(context, builder, tile, row), align=CACHE_LINE)


def _if_less(context: Any, builder: Any, a: Any, b: Any, then: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, other)


def _add_twice(context: Any, builder: Any, total: Any, values: Any) -> Any:
    kind, name = ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [values, VECTOR([2.0] * LANES), total])


def _instruction(name: str) -> Callable[..., Any]:
    return lambda context, builder, a, b: getattr(builder, name)(a, b)


_define(lanes.spread, LANE(LANE), lambda context, builder, values: values)
_define(lanes.load, LANE(MATRIX, INDEX, INDEX), _load)
_define(lanes.store, types.none(MATRIX, INDEX, INDEX, LANE), _store)
_define(lanes.get, LANE(MATRIX, INDEX), _get)
_define(lanes.put, types.none(MATRIX, INDEX, LANE), _put)
_define(lanes.if_less, LANE(LANE, LANE, LANE, LANE), _if_less)
_define(lanes.add_twice, LANE(LANE, LANE), _add_twice)
_define(operator.add, LANE(LANE, LANE), _instruction("fadd"))
_define(operator.iadd, LANE(LANE, LANE), _instruction("fadd"))
_define(operator.sub, LANE(LANE, LANE), _instruction("fsub"))
_define(operator.mul, LANE(LANE, LANE), _instruction("fmul"))
_define(operator.truediv, LANE(LANE, LANE), _instruction("fdiv"))
