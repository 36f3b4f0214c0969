from contextlib import closing

import pytest

from tests.support.executors import Executors


@pytest.fixture
def fleet(oncebitten, redis_server, tmp_path):
    with closing(Executors(oncebitten, redis_server.client, tmp_path)) as executors:
        yield executors
