import json
import time

import pytest

from oncebitten.browse import subjects
from oncebitten.core.session import Report
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.ingest.uploads.receive import receive
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store import fleet_files
from oncebitten.store.snapshot_writer import in_one_table
from tests.support.hosts import Host
from tests.support.reports import Fleet


class Receiver(Fleet):
    """A server's store, without the HTTP in front of it."""

    def take(self, upload, agent=None, is_admin=False):
        upload = upload.upload() if isinstance(upload, Host) else upload
        body = json.dumps(upload).encode()
        return receive(self.database, body, time.time(), agent=agent, is_admin=is_admin)

    def post(self, content, name="1", agent="builder"):
        """As /api/system/sync-completions does."""
        return ingest_reports(
            self.database, [Report(f"COMP-{name}.md", agent, content)], time.time()
        )

    def patterns(self):
        synthesize(self.database, time.time())
        return subjects.list_patterns(self.database, None, time.time())

    def pattern(self):
        (only,) = self.patterns()
        return only

    def publish(self, *hosts):
        self.patterns()
        whole = b"".join(in_one_table(str(self.folder), "snapshot"))
        for host in hosts:
            host.store.mkdir(exist_ok=True)
            (host.store / fleet_files.SNAPSHOT).write_bytes(whole)


@pytest.fixture
def fleet(database, home):
    return Receiver(database, home / ".oncebitten")


@pytest.fixture
def new_host(tmp_path, hook_program):
    return lambda name, **options: Host(tmp_path / name, hook_program, **options)


@pytest.fixture
def east(new_host):
    return new_host("east")


@pytest.fixture
def west(new_host):
    return new_host("west", agent="tester")
