"""A store from before revision 0014, with a verdict of every kind."""

from datetime import UTC, datetime

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, select

from oncebitten.store import schema
from oncebitten.store.verdicts import Verdict

ONE, OTHER, SEAL = "sha256:" + "a" * 64, "sha256:" + "b" * 64, "c" * 64
FAILURE, FORGOTTEN, HOST = "d" * 16, "e" * 16, "f" * 16
PROJECT = "remote:example.com/old"
REJECTION = "rejected:" + "1" * 16
AT = 1_772_000_000.25
_AT = datetime.fromtimestamp(AT, UTC)
_ROWS = {
    "projects": [(7, PROJECT, "old", "")],
    "corrections": [
        (7, ONE, "", "Use uv.", "pip install", _AT, True, False, False),
        (7, ONE, FAILURE, "Use pipx.", "pip", _AT, False, True, True),
    ],
    "pattern_marks": [
        (7, ONE, "disputed", _AT, "It failed.", "Use pip."),
        (7, ONE, REJECTION, _AT, "No.", "Use sudo."),
    ],
    "merges": [(7, ONE, ONE), (7, OTHER, ONE)],
    "approvals": [(7, SEAL)],
    "forgotten": [(FORGOTTEN,)],
    # With the seals that 0.1.0 made of those rows.
    "upload_authors": [
        (ONE, 7, "correction:", HOST, "", "61b7b2dbbe964cc6"),
        (ONE, 7, "mark:disputed", HOST, "", "595633cab9895569"),
        (OTHER, 7, "merge:", HOST, "", "c640adb199a6bd33"),
        (SEAL, 7, "approval:", HOST, "", "4f53cda18c2baa0c"),
    ],
}
UPLOADED = {
    Verdict("correction", 7, ONE, "", AT, "Use uv.", "pip install", by_agent=True),
    Verdict("mark", 7, ONE, "disputed", AT, reason="It failed.", advice="Use pip."),
    Verdict("merge", 7, OTHER, merged_into=ONE),
    Verdict("approval", 7, SEAL),
}
VERDICTS = UPLOADED | {
    Verdict("correction", 7, ONE, FAILURE, AT, "Use pipx.", "pip", False, True, True),
    Verdict("mark", 7, ONE, REJECTION, AT, reason="No.", advice="Use sudo."),
    Verdict("merge", 7, ONE, merged_into=ONE),
    Verdict("forgotten", 0, FORGOTTEN),
}


def make_old_store(database, revision, *statements):
    with database._engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "oncebitten.store:migrations")
        command.upgrade(config, revision)
        old = MetaData()
        old.reflect(connection, only=list(_ROWS))
        for name, rows in _ROWS.items():
            connection.execute(old.tables[name].insert().values(rows))
        for statement in statements:
            connection.exec_driver_sql(statement)
    database.close()


def verdicts_in(database):
    with database.read() as connection:
        return set(map(Verdict._make, connection.execute(select(schema.verdicts))))
