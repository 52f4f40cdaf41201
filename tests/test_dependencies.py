"""Every library that is imported is declared, and every one that is declared is imported."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_DEVELOPERS = {"benchmarks", "lint", "test"}
FOR_USERS = [
    Requirement(line)
    for lines in (PROJECT["dependencies"], *(EXTRAS[name] for name in EXTRAS.keys() - FOR_DEVELOPERS))
    for line in lines
]


def names(requirements):
    return {canonicalize_name(each.name) for each in requirements}


def imported_by(folder):
    """The distributions that the files in a folder import, at any depth of their code."""
    files = list((ROOT / folder).rglob("*.py"))
    modules = set()
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                modules.add(node.module.partition(".")[0])
    own = {"reportgen", *(file.stem for file in (ROOT / folder).glob("*.py"))}
    installed = packages_distributions()
    return {
        canonicalize_name(installed.get(module, [module])[0])
        for module in modules - own - sys.stdlib_module_names
    }


def test_the_package_declares_just_what_it_imports():
    assert imported_by("reportgen") == names(FOR_USERS)


def test_the_tests_declare_what_they_import():
    assert imported_by("tests") - names(FOR_USERS) - names(map(Requirement, EXTRAS["test"])) == set()


def test_each_library_has_a_lowest_version_that_the_lock_file_meets():
    pins = [Requirement(line) for line in (ROOT / "requirements.lock").read_text("utf-8").splitlines()]
    for library in FOR_USERS:
        assert [each.operator for each in library.specifier] == [">="], library
        versions = [each.version for pin in pins if pin.name == library.name for each in pin.specifier]
        assert versions, library
        assert all(version in library.specifier for version in versions), library
