"""Which variables a piece of code can get at, so that only those need to be saved."""

import ast
import builtins
import dis
import re
import types
from dataclasses import dataclass, field
from typing import Any

# With these, or with a magic, code can use a variable that it does not name.
_DYNAMIC = {"globals", "locals", "vars", "eval", "exec", "get_ipython", "__main__"}
_WRITING_KEYWORDS = {"inplace", "out", "copy"}
_WRITING_ATTRIBUTES = {
    *("update", "pipe", "apply", "values", "to_numpy", "array", "__setitem__"),
    *("sort", "fill", "put", "partition", "resize", "reverse", "clear", "pop", "popitem"),
    *("append", "extend", "insert", "remove", "add", "discard", "setdefault"),
}


@dataclass
class Reach:
    read: set[str] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    """Read, assigned or deleted."""
    imported: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    """Its strings and attributes, among which are the columns that it works on."""
    writes: bool = False
    """False only for code that evidently edits nothing in place, such as a chain of queries."""

    @property
    def dynamic(self) -> bool:
        return not _DYNAMIC.isdisjoint(self.read)

    def imports(self, name: str) -> bool:
        return name in self.imported or ("*" in self.imported and name not in self.named)


def reach_of(tree: ast.AST) -> Reach:
    reach = Reach()
    for node in ast.walk(tree):
        reach.writes = reach.writes or _may_write(node)
        match node:
            case ast.Name(id=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Name(id=name)):
                reach.read.add(name)
            case ast.Name(id=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                reach.named.add(name)
            case ast.AsyncFunctionDef(name=name):
                reach.named.add(name)
            case ast.alias(name=name, asname=alias):
                reach.imported.add(alias or name.partition(".")[0])
            case ast.Constant(value=str(word)) | ast.Attribute(attr=word):
                reach.words.add(word)
    if "__main__" in reach.imported | reach.words:
        reach.read.add("__main__")
    if reach.dynamic:  # the strings are code
        reach.words |= {name for word in reach.words for name in re.findall(r"\w+", word)}
    reach.named |= reach.read | reach.imported
    reach.writes = reach.writes or reach.dynamic
    return reach


def _may_write(node: ast.AST) -> bool:
    match node:
        case ast.AugAssign():
            return True
        case ast.Subscript(ctx=context) | ast.Attribute(ctx=context) if (
            type(context) is not ast.Load
        ):
            return True
        case ast.Attribute(attr=name):
            return name in _WRITING_ATTRIBUTES
        case ast.keyword(arg=keyword, value=value):
            return keyword in _WRITING_KEYWORDS or isinstance(value, ast.Name)
        case ast.Call(func=ast.Name(id=name)):
            return name in ("setattr", "map") or not hasattr(builtins, name)
        case ast.Call(args=arguments):  # whatever is handed a variable may edit it
            return any(
                isinstance(each, ast.Name | ast.Subscript | ast.Starred) for each in arguments
            )
    return False


def globals_of(code: types.CodeType) -> set[str]:
    """The variables that a function uses."""
    names = {each.argval for each in dis.get_instructions(code) if "_GLOBAL" in each.opname}
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return names.union(*map(globals_of, inner))


def is_variable(name: Any) -> bool:
    """False for what Python and IPython keep in a namespace for themselves."""
    if type(name) is not str or name in ("In", "Out", "_ih", "_oh", "_dh", "_exit_code"):
        return False
    if not name.startswith("_"):
        return True
    history = name.strip("_i").isdigit() or not name.strip("_i")
    return not history and not (name.startswith("__") and name.endswith("__"))
