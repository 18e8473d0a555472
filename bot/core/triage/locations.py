"""Which files a test may be in."""

import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from bot.core.triage import identity
from bot.core.triage.failure import Fault

_LANGUAGES = {
    extension: extensions
    for extensions in (
        *("py", "go", "rs", "rb", "php", "ex exs", "cs fs vb", "swift m mm", "pl pm t", "sh bats", "lua", "dart"),
        *("js jsx mjs cjs ts tsx mts cts coffee", "java kt scala groovy clj", "c cc cpp cxx h hpp cu"),
        *("feature", "hs", "ml", "erl", "jl", "r", "zig", "ps1", "sql", "robot"),
    )
    for extension in extensions.split()
}
_PATH = re.compile(r"[\w@+./\\-]++")
_TEST_NAME = re.compile(r"(?:^|[._-])(?:(?:unit)?tests?|spec|cy|e2e)[._-]|(?:Tests?|Spec|Suite|IT)\.|^Test[A-Z]|\.t$")
_TEST_FOLDER = re.compile(r"(?:^|[._-])(?:(?:unit)?test(?:s|ing|suite)?|specs?|e2e|it|t|features)(?:$|[_-])|Tests?$")
_PYTEST = re.compile(r"([^:]+?\.py)(?:::|$)")
_UNITTEST = re.compile(r"\w+ \(([\w.]+\.[A-Z_][\w.]*)\)")
_GO = re.compile(r"(?:(\S+) )?(?:Test|Example|Fuzz)(?![a-z])\w*+(?:/\S*)?(?: \((\S+)\))?")
_RUST = re.compile(r"(?:[a-z]\S* )?((?:[a-z_]\w*+::)*+)[a-z_]\w*+")
_CLASS = re.compile(r"\b(?:[A-Z]\w*(?:Tests?|Spec|Suite|IT)|Test[A-Z]\w*+)\b")
_IN_A_PACKAGE = re.compile(r"(?:[a-z]\w*+\.)++[A-Z]")


def changed_file_of(fault: Fault, changed: Collection[str]) -> str:
    """Return a changed file that holds the failed test, or may; empty if none can."""
    mentioned = _paths("\n".join(fault.lines))
    may_hold = _by_title(fault, mentioned) or _by_likelihood(fault.title, mentioned)
    files = sorted(filter(may_hold, map(PurePosixPath, changed)))
    surest = (file for file in files if any(file.name == path.name for path in mentioned))
    return str(next(surest, files[0])) if files else ""


def _paths(text: str) -> list[PurePosixPath]:
    """Return the source files that the text names."""
    spelled = (word.replace("\\", "/").strip(".") for word in _PATH.findall(text))
    return [path for path in map(PurePosixPath, spelled) if _language(path)]


def _language(path: PurePosixPath) -> str:
    return _LANGUAGES.get(path.suffix[1:].lower(), "")


def _is_test_file(path: PurePosixPath) -> bool:
    return bool(_language(path)) and bool(
        _TEST_NAME.search(path.name) or path.suffix == ".bats" or any(map(_TEST_FOLDER.search, path.parent.parts))
    )


def _dotted(path: PurePosixPath) -> str:
    return "." + ".".join(part for part in (*path.parent.parts, path.stem) if part.strip("./"))


def _is_same_file(spelled: PurePosixPath, file: PurePosixPath) -> bool:
    """Either path may start higher up. A report spells dots as folders, and a compiled test has another extension."""
    first, second = _dotted(spelled), _dotted(file)
    return _language(spelled) == _language(file) and (first.endswith(second) or second.endswith(first))


def _by_title(fault: Fault, mentioned: list[PurePosixPath]) -> Callable[[PurePosixPath], bool] | None:
    """Return a check of a file, if the test's title says where it is."""
    title = fault.title
    if found := _PYTEST.match(title):
        return lambda file: _is_same_file(PurePosixPath(found[1]), file)
    if named := [path for path in _paths(title) if _TEST_NAME.search(path.name) or _is_its_place(path, title)]:
        return lambda file: any(_is_same_file(path, file) for path in named)
    if (unittest := _UNITTEST.match(title)) and not unittest[1].startswith("__main__"):
        return lambda file: file.suffix == ".py" and _is_module_of(file, unittest[1])
    languages = set(map(_language, mentioned))
    if (go := _GO.fullmatch(title)) and (languages == {"go"} or any("--- FAIL" in line for line in fault.lines)):
        return lambda file: _may_hold_go_test(file, go[1] or go[2] or "", mentioned)
    said = "\n".join(fault.lines)
    if (rust := _RUST.fullmatch(title)) and (rust[1] or "rs" in languages or said.startswith(("---- ", "test "))):
        return lambda file: _may_hold_rust_test(file, rust[1].split("::"))
    return None


def _is_its_place(path: PurePosixPath, title: str) -> bool:
    """Whether the path stands where runners put a test's file. Elsewhere it may be a word of the test's name."""
    return f"{path.name})" in title[-len(path.name) - 1 :] or any(f"{path.name} {mark} " in title for mark in "›>-")


def _is_module_of(file: PurePosixPath, dotted: str) -> bool:
    """Whether the file is the module of `module.Class.test`. Discovery may start the name in any folder."""
    path, parts = _dotted(file).removesuffix(".__init__"), dotted.split(".")
    modules = ("." + ".".join(parts[:end]) for end in range(1, len(parts)) if not parts[end][:1].islower())
    return any(path.endswith(module) or (path and module.endswith(path)) for module in modules)


def _may_hold_go_test(file: PurePosixPath, package: str, mentioned: list[PurePosixPath]) -> bool:
    """Any test file of the package may, since the line that failed may be in a helper."""
    if not file.name.endswith("_test.go"):
        return False
    names = {path.name for path in mentioned if path.name.endswith("_test.go")}
    # A module's own folder may have any name.
    return file.parent.name in ("", package.rpartition("/")[2]) or file.name in names or not (package and names)


def _may_hold_rust_test(file: PurePosixPath, modules: list[str]) -> bool:
    """A test is in the file of one of its modules, or in the root of a crate."""
    is_root = file.stem in ("lib", "main") or file.parent.name in ("tests", "bin", "benches", "examples")
    return file.suffix == ".rs" and (is_root or (file.parent.name if file.stem == "mod" else file.stem) in modules)


def _by_likelihood(title: str, mentioned: list[PurePosixPath]) -> Callable[[PurePosixPath], bool]:
    """Return a check of a file, for a test whose title names at most its class."""
    test_id = identity.test_id(title)
    classes = {name.lower() for name in _CLASS.findall(title)}
    owners = set(re.split(r"[.$]", test_id.partition("[")[0])[:-1]) if _IN_A_PACKAGE.match(test_id) else set()
    named = [path for path in mentioned if _TEST_NAME.search(path.name)]
    languages = set(map(_language, named or mentioned))

    def may_hold(file: PurePosixPath) -> bool:
        if not _language(file):
            return False
        if file.stem in owners or file.stem.replace("_", "").lower() in classes:
            return True
        if named:
            return any(_is_same_file(path, file) for path in named)
        if file.suffix in (".java", ".php") and classes:  # there, a class has a file of its own name
            return False
        could_be_rust = not mentioned and bool(_RUST.fullmatch(title)) and _may_hold_rust_test(file, [])
        return could_be_rust or (_is_test_file(file) and (not languages or _language(file) in languages))

    return may_hold
