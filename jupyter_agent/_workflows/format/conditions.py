"""`if` expressions: a small part of Python's syntax, which simpleeval evaluates."""

import ast
import itertools
import operator
from typing import Any

from ..._core.text import advice
from ..._core.tool import ToolError
from ..._runtime.tracebacks import summary
from ..._values.tables import as_table
from .templates import BadTemplate, Reference, Roots, follow, split

MOST_CHARACTERS = 500

_CONSTANTS = {"true": True, "false": False, "null": None}
_FUNCTIONS: dict[str, Any] = {
    each.__name__: each for each in (abs, min, max, round, int, float, str)
}
_FUNCTIONS["len"] = lambda value: table.whole().length if (table := as_table(value)) else len(value)
_METHODS = {name: getattr(str, name) for name in ("startswith", "endswith", "lower", "upper")}
_ALLOWED = (
    *(ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.Not, ast.USub, ast.BinOp),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.List, ast.Tuple, ast.Load),
)
_EXAMPLE = "Write a comparison such as: check.output.rows > 0 and trigger.kind == 'photo'"


class Condition:
    """Raises `BadTemplate`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.references: dict[str, Reference] = {}
        """By the name that stands for each in the tree."""
        self._numbers = itertools.count()
        if len(text) > MOST_CHARACTERS:
            raise BadTemplate(
                f"An `if` can have {MOST_CHARACTERS} characters. Move this test into a function."
            )
        parts = (each if isinstance(each, str) else self._name(each) for each in split(text))
        try:
            tree = ast.parse(f"({''.join(parts)}\n)", mode="eval").body
            self._tree = _as_truth(self._checked(tree))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise BadTemplate(
                f"This is not an expression. Use `and`, `or`, `not` and `==`. {_EXAMPLE}"
            ) from None

    def holds(self, roots: Roots) -> bool:
        import simpleeval

        evaluator = simpleeval.EvalWithCompoundTypes(
            operators=simpleeval.DEFAULT_OPERATORS | {ast.Mod: _remainder},
            functions=_FUNCTIONS | _METHODS | {"_truth": self._truth},
            names=lambda name: follow(self.references[name.id], roots),
        )
        try:
            return bool(evaluator.eval(self.text, previously_parsed=self._tree))
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(
                f"`if: {self.text}` could not be worked out ({summary(error)})."
            ) from None

    def _truth(self, value: Any) -> bool:
        if isinstance(value, str) and value.strip().lower() == "false":
            raise ToolError(
                f"`if: {self.text}` was given the text {value!r}, which would count as true. "
                + advice("Give a boolean", "Give it as NAME:=false")
                + ", or compare it with 'true'."
            )
        return bool(value)

    def _name(self, reference: Reference) -> str:
        name = f"_reference_{next(self._numbers)}_"
        self.references[name] = reference
        return name

    def _checked(self, node: Any) -> Any:
        """The tree with a plain name for each reference, so that no attribute is left in it."""
        match node:
            case ast.Constant(str(text)) if any(name in text for name in self.references):
                raise BadTemplate("In `if`, a reference cannot be inside quotes. Remove them.")
            case ast.Constant():
                return node
            case ast.Name(name) if name in _CONSTANTS:
                return ast.Constant(_CONSTANTS[name])
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return ast.Name(self._name(self._reference(node)), ast.Load())
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                return self._call(name, arguments)
            case ast.Call(ast.Attribute(text, name), arguments, []) if name in _METHODS:
                return self._call(name, [text, *arguments])
            case ast.Call():
                known = ", ".join([*_FUNCTIONS, *(f".{name}" for name in _METHODS)])
                raise BadTemplate(f"`{ast.unparse(node.func)}` cannot be called. Use: {known}.")
        if not isinstance(node, _ALLOWED):
            raise BadTemplate(f"`if` cannot use Python's {type(node).__name__}. {_EXAMPLE}")
        for field, value in ast.iter_fields(node):
            many = isinstance(value, list)
            setattr(node, field, [*map(self._checked, value)] if many else self._checked(value))
        return node

    def _call(self, name: str, arguments: list[ast.expr]) -> ast.Call:
        return ast.Call(ast.Name(name, ast.Load()), [*map(self._checked, arguments)], [])

    def _reference(self, node: ast.expr) -> Reference:
        step: str | int
        match node:
            case ast.Name(name):
                return self.references.pop(name, None) or Reference(name, ())
            case ast.Attribute(inner, name):
                step = name
            case ast.Subscript(inner, ast.Constant(str() | int() as key)):
                step = key
            case ast.Subscript(inner, ast.UnaryOp(ast.USub(), ast.Constant(int(index)))):
                step = -index
            case _:
                raise BadTemplate(f"`{ast.unparse(node)}` is not a reference. {_EXAMPLE}")
        outer = self._reference(inner)
        return Reference(outer.root, (*outer.steps, step))


def _as_truth(node: ast.expr) -> ast.expr:
    """With a check round each value that is itself taken as true or false."""
    match node:
        case ast.BoolOp(kind, parts):
            return ast.BoolOp(kind, list(map(_as_truth, parts)))
        case ast.UnaryOp(ast.Not(), inner):
            return ast.UnaryOp(ast.Not(), _as_truth(inner))
    return ast.Call(ast.Name("_truth", ast.Load()), [node], [])


def _remainder(left: Any, right: Any) -> Any:
    if isinstance(left, str | bytes):  # formatting can ask for any amount of memory
        raise TypeError("% is for numbers")
    return operator.mod(left, right)
