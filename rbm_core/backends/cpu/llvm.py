"""Helpers for writing the CPU's intrinsics. They emit portable LLVM, and run at compile time."""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba import extending
from numba.core import cgutils, registry

intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument

LINE = 64  # bytes in a cache line, and in what the kernels call a vector
FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2]
WIDE = "+avx" in FEATURES  # whether the processor's own vectors have more than 128 bits


def arrays(context: Any, builder: Any, signature: Any, arguments: Any, *places: int) -> list[Any]:
    """Return the arguments at ``places`` as array structures."""
    return [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in places]


def least(builder: Any, a: Any, b: Any) -> Any:
    """Return the smaller of two integers."""
    return builder.select(builder.icmp_signed("<", a, b), a, b)


def tune_for(builder: Any, processor: str) -> None:
    """On x86, order the present function's instructions as for this processor."""
    if binding.get_process_triple().startswith("x86"):
        set.add(
            builder.function.attributes, f'"tune-cpu"="{processor}"'
        )  # llvmlite has no name for it


def hint(builder: Any, branch: Any, **hints: int) -> None:
    """Tell LLVM how to treat the loop that a branch closes. It never unrolls it."""
    module = builder.module
    entries = [module.add_metadata(["llvm.loop.unroll.disable"])]
    for name, value in hints.items():
        key = "llvm.loop." + name.replace("_", ".")
        entries.append(module.add_metadata([key, ir.IntType(32)(value)]))
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = (loop, *entries)  # LLVM knows a loop's hints by their first entry, themselves
    branch.set_metadata("llvm.loop", loop)


@contextlib.contextmanager
def counted(builder: Any, stop: Any, step: int = 1, **hints: int) -> Iterator[Any]:
    """Emit a loop from 0, and yield its index. Unrolling it would only cost time to compile."""
    index, before = stop.type, builder.block
    body, after = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(builder.icmp_signed(">", stop, index(0)), body, after)
    builder.position_at_end(body)
    yield (j := builder.phi(index))
    following = builder.add(j, index(step))
    j.add_incoming(index(0), before)
    j.add_incoming(following, builder.block)
    hint(builder, builder.cbranch(builder.icmp_signed("<", following, stop), body, after), **hints)
    builder.position_at_end(after)


def request(builder: Any, address: Any, to_write: bool = False) -> None:
    """Emit a request to bring an address, valid or not, near the core."""
    address, flag = builder.bitcast(address, cgutils.voidptr_t), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    nearness = 3 if to_write else 2  # what is read later must not push the present block out
    builder.call(prefetch, [address, flag(int(to_write)), flag(nearness), flag(1)])


def opaque(builder: Any, address: Any) -> Any:
    """Return an address in one register, of which LLVM may assume nothing."""
    kind = ir.FunctionType(address.type, [address.type])
    return builder.asm(kind, "", "=r,0", [address], side_effect=False)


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

    def fetch(self, row: Any) -> None:
        for address in self._addresses(row):
            request(self._builder, address)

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


def row_or_last(builder: Any, matrix: Any, index: Any) -> Any:
    """Return the address of a row, or of the last if there is none."""
    last = builder.sub(builder.extract_value(matrix.shape, 0), index.type(1))
    return row_of(builder, matrix, least(builder, index, last))
