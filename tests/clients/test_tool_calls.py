import pytest

from oncebitten.clients.tool_calls import resolve_directory


@pytest.mark.parametrize(
    ("base", "directory", "resolved"),
    [
        ("/src/app", "", "/src/app"),
        ("/src/app/", "./lib/", "/src/app/lib"),
        ("/src", "../..", "/"),
        ("/src", "/etc", "/etc"),
        ("C:\\src\\app", "..\\lib/a", "C:\\src\\lib\\a"),
        ("C:\\src", "D:\\x", "D:\\x"),
        ("", "lib", ""),
    ],
)
def test_directory_is_resolved_by_the_rules_of_the_system_that_wrote_it(base, directory, resolved):
    assert resolve_directory(base, directory) == resolved
