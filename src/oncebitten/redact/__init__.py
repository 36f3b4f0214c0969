"""Remove secrets from text before it is stored. Light enough for a hook to import.

What looks like ordinary text gets through:

- hex or a UUID with no name, prefix or other sighting in the same call;
- a short random string with no name, one in a path, or one that is labelled as an id;
- a password given to a program whose name, subcommand and flags say nothing of secrets;
- plain words in a sentence, after an unquoted password, or piped to `su`, `sshpass` or `keytool`;
- an echo of a stock or very short password, and a short secret that shows only encoded.
"""

from oncebitten.redact.placeholders import holds_placeholder
from oncebitten.redact.redactor import DEFAULT, Redactor

__all__ = ["DEFAULT", "Redactor", "holds_placeholder"]
