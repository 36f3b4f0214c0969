"""What `list` and `query` work on, with nothing slow imported until it is needed."""

from __future__ import annotations

from oncebitten.browse.fast_list import FailurePage, Find, fast_page
from oncebitten.cli.options import Common
from oncebitten.cli.terminal import warn_of_skipped


def failure_page(common: Common, find: Find, *, is_search: bool = False) -> FailurePage:
    """Get a page, by the fast path if possible. `find` may run again, so it must print nothing."""
    if not common.is_clock_set and (page := fast_page(find, is_search=is_search)):
        common.debug(f"the store is {page.location}")
        return page
    from oncebitten.browse.subjects import look, page_of
    from oncebitten.cli.store_access import (
        even_without_room,
        open_stand_in,
        open_store,
        warn_of_later_failures,
    )

    if copy := open_stand_in(common):
        warn_of_later_failures(common, copy)
        return page_of(copy, find(copy), [])
    database, page = open_store(common), None
    with even_without_room():
        page = look(database, find, common.now, is_search=is_search)
        warn_of_skipped(page.skipped, every_one=common.is_debug)
    warn_of_later_failures(common, database)
    return page or FailurePage.of(database, find(database))
