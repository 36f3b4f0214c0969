"""The files that `init` writes."""

CONFIG = """\
# oncebitten's settings for this project, over those in ~/.oncebitten/config.toml.
# Once git tracks this file, it takes full effect only after `oncebitten trust`.

[learnings]
# Whether failures are captured.
# enabled = true

# Where this project's captures go, from the project's root.
# project_dir = ".oncebitten/learnings"

[learnings.ignore]
# Commands that are never captured, as globs.
# commands = ["cargo test*", "npm test*"]

[learnings.redaction]
# Regular expressions to remove, besides the built-in kinds of secret.
# custom_patterns = ['ACME-\\d{8}']

# Variables whose values are kept. Any other VAR=value loses its value.
# keep_env = ["NODE_ENV"]
"""

GITIGNORE = """\
# Captures hold the output of your commands, so they stay on this machine.
learnings/
"""
