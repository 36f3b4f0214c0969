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

# Variables whose values are kept. In captures, any other VAR=value loses its value.
# keep_env = ["NODE_ENV"]

# Whether advice keeps values that can't be secrets, as in CGO_ENABLED=0.
# keep_harmless_values = true

[briefing]
# Whether an agent is given the lessons for its task when a session starts.
# enabled = true

[publishing]
# Whether lessons are written into this repository. Only a marked block of each file is touched.
# enabled = true

# Where they go, from the project's root. `false` turns one off.
# project_file = "LEARNINGS.md"
# agent_file = "wiki/docs/learnings/agents/{agent}/LEARNINGS.md"
# wiki_dir = "wiki/docs/learnings/patterns"
"""

GITIGNORE = """\
# Captures hold the output of your commands, so they stay on this machine.
learnings/
"""
