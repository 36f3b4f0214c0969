"""A fleet's names and limits. They are the user's own: no repository's config is read."""

from __future__ import annotations

from dataclasses import dataclass, field

from oncebitten import config
from oncebitten.model.thresholds import Thresholds
from oncebitten.store.home import home_folder


@dataclass(frozen=True, slots=True)
class FleetOptions:
    agent_stream: str = "triggers.{agent}"
    system_stream: str = "ge:work:incoming"
    graph_key: str = "ge:hook:graph:{agent}"
    dead_letter_stream: str = "oncebitten:dead:{agent}"
    #: The executors' consumer group.
    group: str = "oncebitten"
    escalation_stream: str = ""
    webhook_url: str = ""
    monitoring_agents: tuple[str, ...] = ()
    limits: Thresholds = field(default_factory=Thresholds)


def load_options() -> FleetOptions:
    settings = config.load("", home_folder())
    limits = Thresholds(**settings.section("thresholds"))
    return FleetOptions(**settings.section("fleet"), limits=limits)


def key_of(template: str, agent: str) -> str:
    """Not `format`, since Redis Cluster gives braces a meaning of its own."""
    return template.replace("{agent}", agent)
