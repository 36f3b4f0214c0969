import pytest

from oncebitten.pipeline.looking import browsing
from oncebitten.pipeline.looking.glancing import list_failures
from oncebitten.pipeline.transcripts.learning import learn
from oncebitten.pipeline.transcripts.reading import find_files
from tests.support.stories import NOW


class Store:
    """A database, and the folder of history that it learns from."""

    def __init__(self, database, folder):
        self.database, self.folder = database, folder

    def learn(self, *transcripts, name=""):
        """Write the transcripts; give the sessions, calls, failures and fixes that were new."""
        for transcript in transcripts:
            transcript.write(self.folder / f"{name or transcript.session_id}.jsonl")
        new = learn(self.database, find_files([self.folder]), NOW)
        return new.sessions, new.calls, new.failures, new.fixes

    def patterns(self):
        return browsing.list_patterns(self.database, None, NOW)

    def failures(self):
        return [stored.failure for stored in list_failures(self.database, None, 100)]


@pytest.fixture
def store(database, tmp_path):
    return Store(database, tmp_path)
