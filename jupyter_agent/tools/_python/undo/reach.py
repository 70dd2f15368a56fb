"""Which variables a piece of code can get at, so that only those need to be saved."""

import ast
import builtins
import dis
import re
import types
from dataclasses import dataclass, field
from typing import Any

from ...._runtime.calls.bytecode import texts_in

# With these, code can use a variable that it does not name.
_ROAMING = {"globals", "locals", "vars", "eval", "exec", "__main__", "ctypes"}
_ROAMING_ATTRIBUTES = {
    *("__main__", "__globals__", "f_globals", "f_locals", "user_ns", "get_objects"),
    *("get_referrers", "ctypes"),
}
_BY_NAME = {"getattr", "setattr", "delattr", "vars", "__dict__"}
_RAW_KEYWORDS = {"out", "copy"}
_RAW_ATTRIBUTES = {"values", "to_numpy", "array", "pipe", "apply", "view", "ravel", "sp_values"}
_WRITING_ATTRIBUTES = {
    *("update", "sort", "fill", "put", "partition", "resize", "reverse", "clear", "pop"),
    *("popitem", "append", "extend", "insert", "remove", "add", "discard", "setdefault"),
}


@dataclass
class Reach:
    read: set[str] = field(default_factory=set)
    needed: set[str] = field(default_factory=set)
    """Those that it may read before it has assigned them."""
    named: set[str] = field(default_factory=set)
    """Read, assigned or deleted."""
    imported: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    """The full names of the modules that it imports."""
    attributes: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    """The attributes that it sets or deletes."""
    written: set[str] = field(default_factory=set)
    """The names that it plainly writes into, as by `a[0] = 1` or `a.write()`."""
    strings: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    """What it calls by a dotted name, such as `np.random.seed`."""
    roams: bool = False
    """Whether it can use any variable without a mention of its name."""
    writes: bool = False
    """A guess that it edits in place. Guesses decide what is copied, never what is checked."""
    raw: bool = False
    """A guess that it gets at a table's memory, which copy-on-write does not guard."""

    @property
    def dynamic(self) -> bool:
        return self.roams or "get_ipython" in self.read

    @property
    def words(self) -> set[str]:
        """Among these are the columns that it works on."""
        return self.attributes | self.strings

    def imports(self, name: str) -> bool:
        return name in self.imported or ("*" in self.imported and name not in self.named)

    def add_function(self, code: types.CodeType, *, of_notebook: bool) -> set[str]:
        """Count in a function that the code may call. Returns the globals that it uses."""
        used = set()
        for each in dis.get_instructions(code):
            if "_GLOBAL" in each.opname or each.opname == "LOAD_NAME":
                used.add(each.argval)
            elif each.opname == "IMPORT_NAME":
                self.modules.add(each.argval)
            elif each.opname in ("STORE_ATTR", "DELETE_ATTR"):
                self.assigned.add(each.argval)
        self.attributes |= set(code.co_names) - used
        self.strings |= set(texts_in(code.co_consts))
        for inner in code.co_consts:
            if isinstance(inner, types.CodeType):
                used |= self.add_function(inner, of_notebook=of_notebook)
        if of_notebook:
            self.read |= used
            self.needed |= used
            self.roams = self.roams or not used.isdisjoint(_ROAMING - {"vars", "locals"})
        self.writes = self.raw = True
        self.settle()
        return used

    def settle(self) -> None:
        """Draw the conclusions from what has been found."""
        self.roams = self.roams or not _ROAMING_ATTRIBUTES.isdisjoint(self.words | self.modules)
        evaluates = not self.attributes.isdisjoint({"eval", "query"})
        if self.dynamic or evaluates:  # the strings are code
            text = " ".join(self.strings)
            self.needed |= set(re.findall(r"\w+", text))
            self.attributes |= set(re.findall(r"\.(\w+)", text))
        if self.dynamic or not _BY_NAME.isdisjoint(self.read | self.attributes):
            self.attributes |= self.strings
            self.assigned |= self.attributes
        self.named |= self.read | self.imported
        self.raw = self.raw or self.dynamic
        self.writes = self.writes or self.raw


def reach_of(tree: ast.Module) -> Reach:
    reach = Reach()
    harmless: set[ast.AST] = set()
    for node in ast.walk(tree):
        reach.writes = reach.writes or _may_write(node)
        reach.raw = reach.raw or _may_be_raw(node)
        match node:
            case ast.Name(id=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Name(id=name)):
                reach.read.add(name)
                reach.roams = reach.roams or (name in _ROAMING and node not in harmless)
            case ast.Name(id=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                reach.named.add(name)
            case ast.AsyncFunctionDef(name=name):
                reach.named.add(name)
            case ast.Import(names=names):
                reach.modules |= {each.name for each in names}
            case ast.ImportFrom(module=str(module), names=names):
                reach.modules.add(module)
                reach.attributes |= {each.name for each in names}
            case ast.alias(name=name, asname=alias):
                reach.imported.add(alias or name.partition(".")[0])
            case ast.Constant(value=str(word)):
                reach.strings.add(word)
            case ast.Attribute(attr=word, ctx=context):
                reach.attributes.add(word)
                if type(context) is not ast.Load:
                    reach.assigned.add(word)
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Call(func=function)]):
                harmless.add(function)  # as in `"df" in globals()`
            case ast.Call(func=ast.Name(id="vars") as function, args=[_]):
                harmless.add(function)
        reach.written |= _written(node)
        if isinstance(node, ast.Call) and (dotted := _dotted(node.func)):
            reach.calls.add(dotted)
    reach.needed = _needed(tree.body, set())
    reach.settle()
    return reach


def _written(node: ast.AST) -> set[str]:
    match node:
        case (
            ast.Subscript(value=target, ctx=ast.Store())
            | ast.AugAssign(target=target)
            | ast.keyword(arg="out" | "file", value=target)
            | ast.Attribute(value=target, attr="write" | "writelines" | "fill" | "sort" | "put")
        ):
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            return {target.id} if isinstance(target, ast.Name) else set()
    return set()


def _dotted(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        return (start := _dotted(node.value)) and f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _needed(body: list[ast.stmt], assigned: set[str]) -> set[str]:
    """In `fig, ax = plt.subplots(); ax.plot()`, the old `ax` is out of reach."""
    needed: set[str] = set()
    for statement in body:
        match statement:
            case ast.For(target=target, iter=source, body=inner, orelse=[]):
                needed |= _loaded(source, target) - assigned
                needed |= _needed(inner, assigned | _bound(target))
            case ast.With(items=items, body=inner):
                needed |= _loaded(*items) - assigned
                needed |= _needed(inner, assigned.union(*(_bound(i.optional_vars) for i in items)))
            case ast.Assign(targets=targets):
                needed |= _loaded(statement) - assigned
                assigned = assigned.union(*map(_bound, targets))
            case _:
                needed |= _loaded(statement) - assigned
    return needed


def _loaded(*trees: ast.AST) -> set[str]:
    names = set()
    for node in (each for tree in trees for each in ast.walk(tree)):
        match node:
            case ast.Name(id=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Name(id=name)):
                names.add(name)
    return names


def _bound(target: ast.expr | None) -> set[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return {name for each in target.elts for name in _bound(each)}
    return {target.id} if isinstance(target, ast.Name) else set()


def _may_write(node: ast.AST) -> bool:
    match node:
        case ast.AugAssign() | ast.keyword(arg="inplace"):
            return True
        case ast.Subscript(ctx=context) | ast.Attribute(ctx=context) if (
            type(context) is not ast.Load
        ):
            return True
        case ast.Attribute(attr=name):
            return name in _WRITING_ATTRIBUTES
    return False


def _may_be_raw(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(attr=name):
            return name in _RAW_ATTRIBUTES or name.startswith("_")
        case ast.keyword(arg=keyword, value=value):
            return keyword in _RAW_KEYWORDS or isinstance(value, ast.Name)
        case ast.Call(func=ast.Name(id=name)):
            return name in ("getattr", "setattr", "map") or not hasattr(builtins, name)
        case ast.Call(args=arguments):  # whatever is handed a variable may edit it
            handed = ast.Name | ast.Subscript | ast.Attribute | ast.Starred
            return any(isinstance(each, handed) for each in arguments)
    return False


def is_variable(name: Any) -> bool:
    """False for what Python and IPython keep in a namespace for themselves."""
    if type(name) is not str or name in ("In", "Out", "_ih", "_oh", "_dh", "_exit_code"):
        return False
    if not name.startswith("_"):
        return True
    history = name.strip("_i").isdigit() or not name.strip("_i")
    return not history and not (name.startswith("__") and name.endswith("__"))
