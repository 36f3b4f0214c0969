import ast
import re
import sys
from importlib.metadata import packages_distributions

from packaging.utils import canonicalize_name

from tests.floors import PYPROJECT, pins


def test_every_package_that_is_imported_is_declared_with_a_floor():
    imported = set()
    for file in (PYPROJECT.parent / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {one.name.partition(".")[0] for one in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"oncebitten"}
    declared = {canonicalize_name(re.split(r"[\[=]", pin)[0]) for pin in pins()}
    assert {canonicalize_name(owners[name][0]) for name in outside} - declared == set()
