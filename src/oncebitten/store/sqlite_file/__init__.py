"""A SQLite store as a file: whether to open it, and what to do when it is damaged.

Beside the database, under its name with these endings:

    .backup               The rolling backup. On the same disk, it guards only against damage
    .backup.outdated-*    Empty. That table of the backup lacks a change
    .backup.old           The backup of a database that was deleted, until text is next removed
    .spare                Sources and forgotten ids
    .damaged              Keeps everyone out until `doctor` has run
    .damaged-TIME-ID/     A damaged database, as it was
    .rebuilding/          Its successor, until `doctor` has finished it
    .lock                 Held to make the file, set it aside or write its spare
    .backup.lock          Held by a commit that the backup must follow
    .backup.new.lock      Held while a whole copy is made

A lock, a permission or a full disk is never taken for damage, since a rebuild may lose rows. Two
kinds of damage can't be seen: a valid value in place of another, and a fault in the middle of the
log, which SQLite takes for its end. PostgreSQL has none of this, and is left to its own backups.
"""
