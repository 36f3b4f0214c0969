import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, text

from oncebitten.store import schema
from tests.support.captures import capture
from tests.support.stories import fixed, write_history


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_rows_of_an_old_schema_survive_and_meet_their_captures(
    database, oncebitten, tmp_path, revision
):
    story = fixed()
    oncebitten("learn", write_history(tmp_path, story))
    with database.write() as connection:
        connection.execute(schema.feedback.uses.delete())  # no old schema has them
    oncebitten("synthesize")
    before = oncebitten.json("list", "--all"), oncebitten.json("patterns", "--all")
    with database.write() as connection:
        rows = {
            name: connection.execute(table.select()).mappings().all()
            for name, table in schema.metadata.tables.items()
        }
        rows["failures"][0]["fix"]["remedy"]["missing"] = ""
        schema.metadata.drop_all(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "oncebitten.store:migrations")
        command.upgrade(config, revision)
        old = MetaData()
        old.reflect(connection, only=lambda name, _: name in rows)
        for table in old.sorted_tables:
            for column in table.columns:
                column.type = schema.metadata.tables[table.name].c[column.name].type
            values = [{c: row[c] for c in table.columns.keys()} for row in rows[table.name]]  # noqa: SIM118
            if values:
                connection.execute(table.insert(), values)
    oncebitten("synthesize")
    assert (oncebitten.json("list", "--all"), oncebitten.json("patterns", "--all")) == before
    call = {"client": "claude-code", "session_id": story.session_id}
    path = capture(cwd=story.cwd, call_id=before[0][0]["call_id"], **call)
    (failure,) = oncebitten.json("list", "--all")
    assert (failure["path"], failure["solution"]) == (str(path), before[0][0]["solution"])
