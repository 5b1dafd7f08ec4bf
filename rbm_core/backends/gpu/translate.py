"""Turn the scalar functions of the CPU into CUDA C++, so that both devices run the same formulas.

Those functions are straight lines of arithmetic, which C++ templates express word for word. Any
other construct is refused. The few that touch bits or loop are in ``kernels/common.cuh``.
"""

import ast
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..cpu import scalar
from ..protocol import Compiled

C_TYPES = {
    "float32": "float",
    "float64": "double",
    **{name: name for name in ("uint8", "int32", "uint32", "int64", "uint64")},
}
_BY_HAND = {"constants", "_horner", "_frexp", "_power_of_two"}
_BY_HAND |= {"abs", "min", "max", "sqrt", "copysign"}
_OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.RShift: ">>",
    ast.BitXor: "^",
    ast.Gt: ">",
    ast.Lt: "<",
}


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, float | np.floating):
        return float(value).hex() + "f" * isinstance(value, np.float32)
    return f"{value}ull" if value >= 2**63 else str(value)


def _template(name: str, arguments: list[str], lines: list[str]) -> str:
    types = ", ".join(f"class T_{argument}" for argument in arguments)
    listed = ", ".join(f"T_{argument} {argument}" for argument in arguments)
    body = "".join(f"  {line}\n" for line in lines)
    return f"template <{types}>\nINLINE auto {name}({listed}) {{\n{body}}}\n"


class _Function:
    """The translation of one function. Each assignment gets a name of its own, and so a type."""

    def __init__(self, function: Any, done: dict[Any, str]) -> None:
        self._function, self._done = function, done
        self._names = {name: name for name in inspect.signature(function).parameters}

    def source(self) -> str:
        definition: Any = ast.parse(inspect.getsource(self._function)).body[0]
        arguments, body = list(self._names), definition.body[bool(ast.get_docstring(definition)) :]
        lines = [self._statement(node) for node in body]
        return _template(definition.name, arguments, lines)

    def _refuse(self, node: ast.AST) -> NotImplementedError:
        name = self._function.__name__
        return NotImplementedError(f"`{ast.unparse(node)}` in {name} has no translation to CUDA.")

    def _declare(self, target: Any) -> str:
        self._names[target.id] = f"v{target.lineno}_{target.col_offset}_{target.id}".rstrip("_")
        return self._names[target.id]

    def _statement(self, node: ast.stmt) -> str:
        match node:
            case ast.Return(value=ast.Tuple(values)):
                texts = [self._expression(value) for value in values]
                members = " ".join(f"decltype(+{text}) m{n};" for n, text in enumerate(texts))
                return f"struct Result {{ {members} }}; return Result{{{', '.join(texts)}}};"
            case ast.Return(value=ast.expr() as value):
                return f"return {self._expression(value)};"
            case ast.Assign([ast.Tuple(targets)], ast.Call() as call):
                text = self._expression(call)
                return f"const auto [{', '.join(map(self._declare, targets))}] = {text};"
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                pairs = zip(targets, [self._expression(value) for value in values], strict=True)
                return " ".join(f"const auto {self._declare(to)} = {text};" for to, text in pairs)
            case ast.Assign([ast.Name() as target], value):
                text = self._expression(value)
                return f"const auto {self._declare(target)} = {text};"
        raise self._refuse(node)

    def _expression(self, node: ast.expr) -> str:
        text, known = self._expression, self._function.__globals__
        match node:
            case ast.Constant(value):
                return _literal(value)
            case ast.Name(name):
                return self._names.get(name) or _literal(known[name])
            case ast.Attribute(value, name):
                return f"{text(value)}.{name}"
            case ast.UnaryOp(ast.USub(), value):
                return f"(-{text(value)})"
            case ast.BinOp(ast.Constant(float(base)), ast.Pow(), power):
                return _literal(base ** ast.literal_eval(power))
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]) if type(op) in _OPERATORS:
                return f"({text(a)} {_OPERATORS[type(op)]} {text(b)})"
            case ast.IfExp(test, yes, no):
                return f"({text(test)} ? {text(yes)} : {text(no)})"
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), values, []):
                arguments = ", ".join(map(text, values))
                if name in C_TYPES:
                    return f"static_cast<{C_TYPES[name]}>({arguments})"
                if name in _BY_HAND:
                    return f"{name}({arguments})"
                if isinstance(node.func, ast.Name) and name in known:
                    return f"{translate(known[name], self._done)}({arguments})"
        raise self._refuse(node)


def translate(function: Callable[..., Any], done: dict[Any, str]) -> str:
    """Add a function's source to ``done``, after the sources of all it calls. Return its name."""
    if function not in done:
        done[function] = _Function(function, done).source()
    return function.__name__


def _constants(real: Any) -> str:
    kind, members = C_TYPES[real.__name__], ""
    for name, value in scalar.constants(real(0))._asdict().items():
        extent = f"[{len(value)}]" if isinstance(value, tuple) else ""
        members += f"  {kind} {name}{extent} = {_literal(value)};\n"
    name = f"Constants_{kind}"
    return f"struct {name} {{\n{members}}};\nINLINE {name} constants({kind}) {{ return {{}}; }}\n"


def scalar_source(unit: Compiled | None) -> str:
    """Return namespace ``scalar``: the generator, and ``unit_mean(x, a, b)`` and its like.

    Those ignore a and b unless the unit has further parameters.
    """
    done: dict[Any, str] = {}
    for function in (scalar.random_key, scalar.uniform):
        translate(function, done)
    choices = []
    for job in ("mean", "mode", "log_partition", "draw") if unit else ():
        arguments = ["x", *"u" * (job == "draw"), "a", "b"]
        used = arguments[: len(inspect.signature(getattr(unit, job)).parameters)]
        call = f"return {translate(getattr(unit, job), done)}({', '.join(used)});"
        choices.append(_template(f"unit_{job}", arguments, [call]))
    parts = [_constants(np.float32), _constants(np.float64), *done.values(), *choices]
    return "namespace scalar {\n" + "".join(parts) + "}\n"
