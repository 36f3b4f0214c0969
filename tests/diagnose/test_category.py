import pytest

from oncebitten.diagnose.problems import find_problem


@pytest.mark.parametrize(
    ("message", "category"),
    [
        ("connect ECONNREFUSED 127.0.0.1:6379", "infra:network"),
        ("x509: certificate signed by unknown authority", "infra:network"),
        ("Error: Timeout waiting for connection", "infra:network"),
        ("dial tcp 10.0.0.1:443: connect: timeout", "infra:network"),
        ("Error: timeout", "infra:network"),
        ("bash: timeout: command not found", "runtime:import"),
        ("error: timeout must be a positive number", "other"),
        ("Zod error: Required", "api:validation"),
        ("write failed: No space left on device", "infra:resource"),
        ("Disk quota exceeded", "infra:resource"),
        ("Quota exceeded for this project", "api:ratelimit"),
        ("Request failed with status code 429", "api:ratelimit"),
        ("copied 429 files, then the gizmo failed", "other"),
        ("Request failed with status code 403", "infra:permission"),
        ("HTTP 403: API rate limit exceeded", "api:ratelimit"),
        ("Permission denied (publickey)", "api:auth"),
        ("Error: 400 Bad Request", "api:validation"),
        ("ModuleNotFoundError: No module named 'ratelimit'", "runtime:import"),
        ("AttributeError: 'Plan' object has no attribute 'rate_limit'", "runtime:type"),
        ("cat: src/rate_limit.py: No such file or directory", "runtime:state"),
        ("cart.go:3:9: undefined: unauthorized", "runtime:type"),
        ("KeyError: 'forbidden'", "runtime:state"),
        ("session exceeded $5", "cost:burn"),
        ("hook chain depth exceeded", "loop:hook"),
        ("MAX_TURNS hit", "loop:infinite"),
    ],
)
def test_category_follows_the_root_cause(message, category):
    assert find_problem(message).category == category


def test_other_categories_become_tags():
    problem = find_problem("error: 403 from RBAC for an unauthenticated user")
    assert problem.category == "infra:permission"
    assert "api:auth" in problem.tags


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("cat: src/index.js: No such file or directory", "usage"),
        ("cat: dist/index.js: No such file or directory", "setup"),
        ("KeyError: 'rates'", "code"),
        ("KeyError: 'RATES_URL'", "setup"),
        ("cart.go:3:9: syntax error: unexpected newline", "code"),
        ("jq: error: syntax error, unexpected '|'", "usage"),
        ("Error: database is locked", "transient"),
    ],
)
def test_cause_says_where_the_fault_lies(message, cause):
    assert find_problem(message).cause == cause


def test_a_silent_kill_is_told_by_its_status():
    assert find_problem("", exit_code=137).category == "infra:resource"
    assert find_problem("", exit_code=1).category == "other"
