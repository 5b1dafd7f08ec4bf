"""Helpers for writing the CPU's intrinsics. They emit portable LLVM, and run at compile time."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument

LINE = 64  # bytes in a cache line, and in what the kernels call a vector


def arrays(context: Any, builder: Any, signature: Any, arguments: Any, *places: int) -> list[Any]:
    """Return the arguments at ``places`` as array structures."""
    return [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in places]


def least(builder: Any, a: Any, b: Any) -> Any:
    """Return the smaller of two integers."""
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def row_of(builder: Any, matrix: Any, index: Any) -> Any:
    """Return the address of a row, whose elements must be adjacent."""
    offset = builder.mul(index, builder.extract_value(matrix.strides, 0))
    start = builder.bitcast(matrix.data, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [offset]), matrix.data.type)


class Strip:
    """Emits the loads and stores of one row of a strip, as a list of vectors."""

    def __init__(self, builder: Any, vector: Any, offsets: list[Any], width: Any = None) -> None:
        self._builder, self.vector, self._offsets, self._mask = builder, vector, offsets, None
        if width is not None:
            places = ir.VectorType(ir.IntType(32), vector.count)(list(range(vector.count)))
            limit = repeated(builder, builder.trunc(width, ir.IntType(32)), vector.count)
            self._mask = builder.icmp_signed("<", places, limit)

    def _addresses(self, row: Any) -> list[Any]:
        builder, kind = self._builder, self.vector.as_pointer()
        return [builder.bitcast(builder.gep(row, [offset]), kind) for offset in self._offsets]

    def _masked(self, verb: str, result: Any, *values: Any) -> Any:
        name = f"llvm.masked.{verb}.v{self.vector.count}{self.vector.element.intrinsic_name}.p0"
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, values)

    def load(self, row: Any) -> list[Any]:
        if self._mask is None:
            return [self._builder.load(address, align=1) for address in self._addresses(row)]
        how = ir.IntType(32)(1), self._mask, self.vector(None)
        return [self._masked("load", self.vector, *self._addresses(row), *how)]

    def store(self, values: list[Any], row: Any) -> None:
        for value, address in zip(values, self._addresses(row), strict=True):
            if self._mask is None:
                self._builder.store(value, address, align=1)
            else:
                self._masked("store", ir.VoidType(), value, address, ir.IntType(32)(1), self._mask)

    def new_sums(self) -> list[Any]:
        return [cgutils.alloca_once_value(self._builder, self.vector(None)) for _ in self._offsets]

    def plus(self, sums: list[Any], row: Any) -> list[Any]:
        pairs = zip(sums, self.load(row), strict=True)
        return [self._builder.fadd(self._builder.load(total), term) for total, term in pairs]


def repeated(builder: Any, value: Any, count: int) -> Any:
    """Return a vector of copies of a value."""
    vector, index = ir.VectorType(value.type, count), ir.IntType(32)
    first = builder.insert_element(vector(None), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def vector_of(context: Any, array: Any) -> Any:
    """Return the type of one cache line of an array's elements."""
    return ir.VectorType(context.get_value_type(array.dtype), 8 * LINE // array.dtype.bitwidth)


def each_width(builder: Any, vector: Any, width: Any, most: int) -> Iterator[Strip]:
    """Branch on a strip's width, and yield inside each branch.

    The last vector of a ragged strip overlaps the one before, so callers must read a row before
    they write it. Only a strip narrower than one vector needs a mask, which can be slow.
    """
    index, lanes = width.type, vector.count
    done = builder.append_basic_block()
    n_vectors = builder.udiv(builder.add(width, index(lanes - 1)), index(lanes))
    narrow = builder.icmp_signed("<", width, index(lanes))
    switch = builder.switch(builder.select(narrow, index(0), n_vectors), done)
    for count in range(most + 1):
        switch.add_case(index(count), case := builder.append_basic_block())
        builder.position_at_end(case)
        if count:
            offsets = [index(lanes * k) for k in range(count - 1)]
            yield Strip(builder, vector, [*offsets, builder.sub(width, index(lanes))])
        else:
            yield Strip(builder, vector, [index(0)], width)
        builder.branch(done)
    builder.position_at_end(done)


def row_or_last(builder: Any, matrix: Any, first: Any, step: int) -> Any:
    """Return the address of row ``first + step``, or of the last row if there is none."""
    last = builder.sub(builder.extract_value(matrix.shape, 0), first.type(1))
    return row_of(builder, matrix, least(builder, builder.add(first, first.type(step)), last))
