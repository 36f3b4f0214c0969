from oncebitten.browse import subjects
from oncebitten.browse.fast_list import list_failures
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.ingest.transcripts.reader import find_files
from tests.support.stories import NOW


class LearningStore:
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
        return subjects.list_patterns(self.database, None, NOW)

    def failures(self):
        return [stored.failure for stored in list_failures(self.database, None, 100)]
