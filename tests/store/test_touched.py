from oncebitten.lessons.synthesis import refresh
from oncebitten.store import touched
from tests.support.reports import REFUSED, SOLVED, Fleet, report
from tests.support.stories import NOW


def test_only_more_of_a_frequent_error_with_a_fix_can_wait(database, tmp_path):
    fleet = Fleet(database, tmp_path)
    for number in range(10):
        fleet.write(report(SOLVED, REFUSED, task_id=number, cost=0), number)
    fleet.sync()
    refresh(database, NOW)
    known = fleet.rows("knowledge_patterns", "fingerprint", "solution")
    unsolved, solved = (name for name, fix in sorted(known, key=lambda one: bool(one[1])))
    with database.write() as connection:
        touched.touch_learnings(connection, [(one, NOW) for one in (solved, unsolved, "new")])
        assert set(touched.take(connection, 10, only_urgent=True)) == {unsolved, "new"}
        assert touched.has(connection, solved)
        touched.touch(connection, [solved])  # as a verdict does
        assert touched.take(connection, 10, only_urgent=True) == {solved: NOW}
