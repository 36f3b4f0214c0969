import time
from contextlib import closing

import pytest

from oncebitten.curation.review import Review, waiting
from oncebitten.store.database import Database
from tests.support.hosts import LATELY
from tests.support.stories import FAILING


@pytest.mark.parametrize("is_admin", [True, False])
def test_only_an_admins_rejections_outlast_a_new_success(fleet, east, west, is_admin):
    east.learn(east.fixed(), east.fixed("two", f"poetry run {FAILING}"))
    with east.entered(), closing(Database()) as database:
        while found := waiting(database, None, time.time()):
            Review(database, lambda: LATELY + 60).reject(found[0])
    fleet.take(east, is_admin=is_admin)
    west.learn(
        west.fixed(at=LATELY + 600), west.fixed("two", f"poetry run {FAILING}", LATELY + 600)
    )
    fleet.take(west)
    assert (fleet.pattern().solution is None) == is_admin
    east("invalidate", east.pattern(), "--undo")
    fleet.take(east, is_admin=is_admin)
    assert fleet.pattern().solution
