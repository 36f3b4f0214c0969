"""A fleet's names and limits. They are the user's own: no repository's config is read."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from oncebitten import config
from oncebitten.core.files import home_folder
from oncebitten.core.session import Thresholds
from oncebitten.redact import DEFAULT, Redactor


@dataclass(frozen=True, slots=True)
class FleetOptions:
    agent_stream: str = "triggers.{agent}"
    system_stream: str = "ge:work:incoming"
    graph_key: str = "ge:hook:graph:{agent}"
    dead_letter_stream: str = "oncebitten:dead:{agent}"
    #: The executors' consumer group.
    group: str = "oncebitten"
    escalation_stream: str = ""
    #: A secret.
    webhook_url: str = field(default="", repr=False)
    monitoring_agents: tuple[str, ...] = ()
    limits: Thresholds = field(default_factory=Thresholds)
    #: The time comes from the machine's clock, not from `--as-of`: a later one counts as now.
    is_live: bool = False
    redactor: Redactor = field(default=DEFAULT, compare=False, repr=False)


def load_options(*, is_live: bool = False) -> FleetOptions:
    settings = config.load("", home_folder())
    limits = Thresholds.of(settings)
    given = dict(settings.section("fleet"))
    if url := os.environ.get("ONCEBITTEN_WEBHOOK_URL", "").strip():
        given["webhook_url"] = url
    return FleetOptions(**given, limits=limits, is_live=is_live, redactor=Redactor.of(settings))


def key_of(template: str, agent: str) -> str:
    """Fill in a key template.

    Not with `format`: Redis Cluster gives braces a meaning of its own.
    """
    return template.replace("{agent}", agent)
