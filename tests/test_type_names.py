"""A type's name is enough to find it: no two in the library and the service share one."""

import ast
from collections import defaultdict

from tests.support import ROOT


def type_names(source):
    """The classes and type aliases that a module defines, without any leading underscore."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ClassDef):
            yield node.name.lstrip("_")
        elif isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
            yield ast.unparse(node.target).lstrip("_")


def test_classes_and_aliases_are_found():
    assert list(type_names("class _A: ...\nB: TypeAlias = int\nC: int = 1")) == ["A", "B"]


def test_no_two_types_share_a_name():
    files = defaultdict(list)
    for path in [*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py")]:
        for name in type_names(path.read_text(encoding="utf-8")):
            files[name].append(str(path.relative_to(ROOT)))
    assert files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
