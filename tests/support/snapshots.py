"""Look into a snapshot."""

from oncebitten.core.files import home_folder
from oncebitten.store.snapshot import BASE_KEY, Snapshot


def held_entries(home=None, name="snapshot"):
    """All that a reader would find."""
    with Snapshot(str(home or home_folder()), name) as held:
        tables = held.base, held.changes
        keys = {key for one in tables for n in range(one.count()) for key in one.bucket(n)}
        found = {key: held.get(key) for key in keys - {BASE_KEY, "\0stamp"}}
    return {key: value for key, value in found.items() if value is not None}
