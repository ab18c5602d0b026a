"""The public API documents itself, its examples run, and the types of its results are exported."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
import typing

import pytest

import rareweak
from rareweak import plans

PACKAGES = [rareweak] + [
    importlib.import_module(f"rareweak.{module.name}")
    for module in pkgutil.iter_modules(rareweak.__path__)
    if module.ispkg
]
PUBLIC = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in PACKAGES
    for name in getattr(package, "__all__", [])
}
FUNCTIONS = [name for name, member in PUBLIC.items() if inspect.isfunction(member)]
CLASSES = [name for name, member in PUBLIC.items() if inspect.isclass(member)]
BUILT_BY_USERS = [
    name for name in CLASSES if hasattr(PUBLIC[name], "kind") or hasattr(PUBLIC[name], "finish")
]


def sections(member):
    """The text under each heading of a numpydoc docstring."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(member) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def undocumented(member):
    """The arguments that `Parameters` does not name. Typed `**options` count one by one."""
    headings = re.findall(r"^\S[^:\n]*", sections(member).get("Parameters", ""), re.MULTILINE)
    named = set(re.findall(r"\w+", " ".join(headings)))
    arguments = set()
    for name, parameter in inspect.signature(member).parameters.items():
        if typing.get_origin(parameter.annotation) is typing.Unpack and name not in named:
            arguments |= set(typing.get_args(parameter.annotation)[0].__annotations__)
        else:
            arguments.add(name)
    return sorted(arguments - named)


def test_a_missing_argument_is_noticed():
    def function(x, seed):
        """Parameters
        ----------
        x : int
            It depends on the seed.
        """

    assert undocumented(function) == ["seed"]
    assert {"rareweak.configure", "rareweak.ising.test"} <= set(FUNCTIONS)


@pytest.mark.parametrize("name", FUNCTIONS + BUILT_BY_USERS)
def test_docstring_is_complete(name):
    member = PUBLIC[name]
    assert undocumented(member) == []
    assert ">>>" in sections(member).get("Examples", "")
    if name in FUNCTIONS and inspect.signature(member).return_annotation is not None:
        assert sections(member).get("Returns")


@pytest.mark.parametrize("name", CLASSES)
def test_class_is_described(name):
    member = PUBLIC[name]
    # A dataclass with no docstring is given its signature as one.
    assert member.__doc__ and not member.__doc__.startswith(f"{member.__name__}(")


EXAMPLES = [
    example
    for name in FUNCTIONS + CLASSES
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={})
    if example.examples
]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example_runs(example, tmp_path, monkeypatch, configure):
    monkeypatch.chdir(tmp_path)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


def result_types(annotation):
    """The dataclasses in an annotation, and those in their public fields."""
    for argument in typing.get_args(annotation):
        yield from result_types(argument)
    if inspect.isclass(annotation) and dataclasses.is_dataclass(annotation):
        yield annotation
        for field in dataclasses.fields(annotation):
            if not field.name.startswith("_"):
                yield from result_types(field.type)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_result_types_are_exported(name):
    returned = set(result_types(inspect.signature(PUBLIC[name]).return_annotation))
    assert returned - {plans.Task, *(PUBLIC[exported] for exported in CLASSES)} == set()
