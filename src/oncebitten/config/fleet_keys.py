"""The keys of [fleet], and the thresholds that only a fleet has."""

from __future__ import annotations

from oncebitten.config.keys import BadValue, Key, amount, count, option


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise BadValue("must be a name, in quotes")
    return value.strip()


def _key(value: object) -> str:
    if name := _name(value):
        return name
    raise BadValue("is empty")


def _key_by_agent(value: object) -> str:
    if _key(value).count("{agent}") != 1:
        raise BadValue("must hold {agent} once")
    return _key(value)


def _names(value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list):
        raise BadValue('must be a list of names, as in ["one", "two"]')
    return tuple(filter(None, map(_name, items)))


def _address(value: object) -> str:
    if _name(value) and not _name(value).startswith(("http://", "https://")):
        raise BadValue("must start with https:// or http://")
    return _name(value)


_COUNTS = (
    "agent_stream_length",
    "system_stream_length",
    "consumer_lag",
    "max_replicas",
    "loop_window_minutes",
    "hook_depth",
)
FLEET_KEYS: dict[str, Key] = {
    "fleet.agent_stream": option(_key_by_agent),
    "fleet.system_stream": option(_key),
    "fleet.graph_key": option(_key_by_agent),
    "fleet.dead_letter_stream": option(_key_by_agent),
    "fleet.group": option(_key),
    "fleet.escalation_stream": option(_name),
    "fleet.webhook_url": option(_address),
    "fleet.monitoring_agents": option(_names),
    "thresholds.daily_cost": option(amount),
    **{f"thresholds.{name}": option(count) for name in _COUNTS},
}
