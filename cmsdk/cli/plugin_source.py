"""A plugin's parameters, read from its source so that listing it imports nothing heavy."""

import ast
import contextlib
import functools
import gc
import importlib.util
from collections.abc import Iterator
from pathlib import Path

from cmsdk.errors import PluginError

_CORE_OR_LIBRARY = ("cmsdk", "abc", "typing", "sklearn")


@contextlib.contextmanager
def reading_sources() -> Iterator[None]:
    """Holds off the garbage collector, whose walks over syntax trees would double the time."""
    gc.disable()
    try:
        yield
    finally:
        _parse.cache_clear()
        gc.enable()


def declared_parameters(reference: str, *, keywords_only: bool = False) -> list[str]:
    """`name` or `name=default` for each parameter of "module:Name".

    Raises PluginError for the faults that show without running the module.
    """
    module, _, name = reference.partition(":")
    tree = _parse(module)
    if tree is None:
        return []
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            return (
                []
                if node.decorator_list
                else _of_function(node, skip=0, keywords_only=keywords_only)
            )
        if isinstance(node, ast.ClassDef) and node.name == name:
            return _of_class(node, module, tree, keywords_only=keywords_only)
    if source := _imported(module, tree).get(name):
        return declared_parameters(source, keywords_only=keywords_only)
    bound = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    if name and not bound & {name.split(".")[0], "__getattr__"} and "." not in name:
        raise PluginError(f"{module} defines no {name}")
    return []


def _of_function(function: ast.FunctionDef, *, skip: int, keywords_only: bool) -> list[str]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    missing = [None] * (len(positional) - len(arguments.defaults))
    pairs = zip(
        [*positional, *arguments.kwonlyargs],
        [*missing, *arguments.defaults, *arguments.kw_defaults],
        strict=True,
    )
    texts = [_with_default(argument.arg, default) for argument, default in pairs]
    return texts[len(positional) if keywords_only else skip :]


def _of_class(
    node: ast.ClassDef, module: str, tree: ast.Module, *, keywords_only: bool
) -> list[str]:
    sources = (_imported(module, tree).get(base, f"{module}:{base}") for base in _bases(node))
    parameters = [
        parameter
        for source in sources
        if source.replace(":", ".").split(".")[0] not in _CORE_OR_LIBRARY
        for parameter in declared_parameters(
            source, keywords_only=_passes_on(node) or keywords_only
        )
    ]
    if init := _init(node):
        own = _of_function(init, skip=1, keywords_only=keywords_only)
        names = {text.split("=")[0] for text in own}
        passed_on = [text for text in parameters if text.split("=")[0] not in names]
        return own + passed_on if _passes_on(node) else own
    fields = [item for item in node.body if isinstance(item, ast.AnnAssign) and node.decorator_list]
    for field in fields:
        name, default = ast.unparse(field.target).lstrip("_"), field.value
        settings = {}
        if isinstance(default, ast.Call) and ast.unparse(default.func).endswith("field"):
            settings = {keyword.arg: keyword.value for keyword in default.keywords}
            default = settings.get("default")
        if "init" not in settings and "ClassVar" not in ast.unparse(field.annotation):
            parameters.append(_with_default(name, default))
    return list({text.split("=")[0]: text for text in parameters}.values())


def _bases(node: ast.ClassDef) -> list[str]:
    return [base.id for base in node.bases if isinstance(base, ast.Name)]


def _init(node: ast.ClassDef) -> ast.FunctionDef | None:
    functions = (item for item in node.body if isinstance(item, ast.FunctionDef))
    return next((function for function in functions if function.name == "__init__"), None)


def _passes_on(node: ast.ClassDef) -> bool:
    """Whether the constructor hands its `**keywords` to another, as to that of its base."""
    init = _init(node)
    if init is None or init.args.kwarg is None:
        return False
    keywords = (one for one in ast.walk(init) if isinstance(one, ast.keyword))
    return any(ast.unparse(one) == f"**{init.args.kwarg.arg}" for one in keywords)


def _with_default(name: str, default: ast.expr | None) -> str:
    return name if default is None else f"{name}={ast.unparse(default)}"


def _imported(module: str, tree: ast.Module) -> dict[str, str]:
    """The reference behind each name that the module imports from another."""
    package = module if _path(module).endswith("__init__.py") else module.rpartition(".")[0]
    return {
        alias.asname or alias.name: importlib.util.resolve_name(
            "." * node.level + (node.module or ""), package
        )
        + f":{alias.name}"
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }


@functools.cache
def _path(module: str) -> str:
    try:
        found = importlib.util.find_spec(module)
    except (Exception, SystemExit) as error:  # Finding a module runs its parent packages.
        raise PluginError(f"{type(error).__name__}: {error}") from error
    if found is None:
        raise PluginError(f"No module named {module!r}")
    return found.origin or ""


@functools.cache
def _parse(module: str) -> ast.Module | None:
    if not _path(module).endswith(".py"):
        return None
    try:
        tree = ast.parse(Path(_path(module)).read_bytes(), _path(module))
    except SyntaxError as error:
        raise PluginError(f"SyntaxError: {error}") from error
    for node in tree.body:
        if isinstance(node, ast.Import):
            for alias in node.names:
                _path(alias.name.split(".")[0])
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            _path(node.module.split(".")[0])
    return tree
