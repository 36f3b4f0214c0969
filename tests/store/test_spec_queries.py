"""The spec's queries, word for word. That of staleness is with the sweep's tests."""

import secrets
import time
from contextlib import closing

import pytest
from sqlalchemy import make_url, text

from oncebitten.store.database import Database, default_url
from tests.support.reports import REFUSED, UNSOLVED
from tests.support.watching import HOUR, MINUTE, spend

pytestmark = pytest.mark.parametrize("database", ["postgresql"], indirect=True)

AGGREGATION = """
SELECT fingerprint, COUNT(*) as occurrences,
COUNT(DISTINCT agent_name) as affected_agents,
MIN(created_at) as first_seen,
MAX(created_at) as last_seen,
array_agg(DISTINCT agent_name) as agents
FROM session_learnings
WHERE created_at > NOW() - INTERVAL '7 days'
GROUP BY fingerprint
HAVING COUNT(*) >= 3
ORDER BY occurrences DESC;
"""
COST = """
SELECT agent_name,
SUM(cost) as total_cost,
COUNT(*) as session_count,
AVG(cost) as avg_cost,
MAX(cost) as max_cost
FROM session_learnings
WHERE created_at > NOW() - INTERVAL '1 hour'
GROUP BY agent_name
ORDER BY total_cost DESC;
"""
WITH_VIEW = "SET LOCAL search_path TO oncebitten_costs"


def run(database, *statements):
    """The rows of the last."""
    with database.write() as connection:
        results = [connection.execute(text(one)) for one in statements]
        return results[-1].all() if results[-1].returns_rows else None


def test_the_aggregation_query_runs_as_written(database):
    now = int(time.time())
    spend(database, "builder", 0.1, 0.1, now=now, errors=(REFUSED, UNSOLVED))
    spend(database, "tester", 0.1, now=now, ago=167 * HOUR, errors=(REFUSED,))
    spend(database, "tester", 0.1, now=now, ago=169 * HOUR, errors=(REFUSED, UNSOLVED))
    (row,) = run(database, AGGREGATION)
    assert (row.occurrences, row.affected_agents, row.agents) == (3, 2, ["builder", "tester"])
    assert (row.first_seen.timestamp(), row.last_seen.timestamp()) == (now - 167 * HOUR, now - 60)


def test_the_cost_query_runs_as_written_and_counts_each_session_once(database):
    now = time.time()
    spend(database, "builder", 3.0, now=now, errors=(REFUSED, UNSOLVED))
    spend(database, "builder", 1.0, None, now=now)
    spend(database, "builder", 2.0, now=now, ago=61 * MINUTE)
    spend(database, "tester", 4.5, now=now)
    expected = [("tester", 4.5, 1, 4.5, 4.5), ("builder", 4.0, 2, 2.0, 3.0)]
    assert run(database, WITH_VIEW, COST) == expected
    plan = run(database, WITH_VIEW, "SET LOCAL enable_seqscan = off", f"EXPLAIN {COST}")
    assert "Index" in str(plan)
    assert "Function Scan" not in str(plan)


def test_the_view_stands_in_no_migration_s_way(database):
    spend(database, "builder", 3.0, now=time.time())
    run(database, "ALTER TABLE sessions ALTER agent_name TYPE varchar(500)")
    assert run(database, WITH_VIEW, COST) == [("builder", 3.0, 1, 3.0, 3.0)]
    run(database, "ALTER TABLE sessions DROP COLUMN cost")


@pytest.mark.parametrize("is_schema_given", [False, True])
def test_a_user_who_may_create_no_schema_has_a_store_and_the_query(database, is_schema_given):
    import psycopg

    role, password = f"plain_{secrets.token_hex(4)}", secrets.token_hex(8)
    with psycopg.connect(default_url(), autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{password}'")
        admin.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
        if is_schema_given:
            admin.execute(f"CREATE SCHEMA oncebitten_costs AUTHORIZATION {role}")
    url = make_url(default_url()).set(username=role, password=password)
    with closing(Database(url.render_as_string(hide_password=False))) as plain:
        spend(plain, "builder", 3.0, now=time.time())
        own_view = "WITH session_learnings AS (SELECT * FROM session_costs())"
        rows = run(plain, WITH_VIEW, COST) if is_schema_given else run(plain, f"{own_view} {COST}")
    assert rows == [("builder", 3.0, 1, 3.0, 3.0)]
