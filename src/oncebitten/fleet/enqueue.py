"""Add a task to an agent's stream, which never grows past its limit and never loses work."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from oncebitten.config.origin import agent_name
from oncebitten.core.errors import OncebittenError
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.options import FleetOptions, key_of
from oncebitten.fleet.task import DEPTH_VARIABLE, Task, depth_in
from oncebitten.fleet.triggers import record, refusal

if TYPE_CHECKING:
    from redis import Redis

# MAXLEN trims only from the head, where one task may be pending long after later ones are done.
# Those are deleted with XDEL, but only when necessary: it makes Redis's counts less exact.
_ADD = """
local stream, limit = KEYS[1], tonumber(ARGV[1])
local excess = redis.call('XLEN', stream) + 1 - limit
if excess > 0 then
  local groups = {}
  for _, row in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
    local group = {}
    for i = 1, #row, 2 do group[row[i]] = row[i + 1] end
    groups[#groups + 1] = group
  end
  local function all_read(id)
    for _, group in ipairs(groups) do
      if #redis.call('XRANGE', stream, id, group['last-delivered-id'], 'COUNT', 1) == 0 then
        return false
      end
    end
    return #groups > 0
  end
  local function is_pending(id)
    for _, group in ipairs(groups) do
      if #redis.call('XPENDING', stream, group['name'], id, id, 1) > 0 then return true end
    end
  end
  local start, is_head, behind = '-', true, {}
  while excess > 0 do
    local entry = redis.call('XRANGE', stream, start, '+', 'COUNT', 1)[1]
    if not (entry and all_read(entry[1])) then return #groups end
    if is_pending(entry[1]) then
      is_head = false
    else
      excess = excess - 1
      if not is_head then behind[#behind + 1] = entry[1] end
    end
    start = '(' .. entry[1]
  end
  for _, id in ipairs(behind) do redis.call('XDEL', stream, id) end
end
return redis.call('XADD', stream, 'MAXLEN', ARGV[1], '*', unpack(ARGV, 2))
"""


class Enqueued(NamedTuple):
    stream: str
    #: Empty if it was refused.
    entry_id: str = ""
    refusal: Finding | None = None


def in_this_chain(task: Task) -> Task:
    """Under `dispatch`, make the task deeper than the running one, whatever its agent says."""
    if DEPTH_VARIABLE not in os.environ:
        return task
    depth = max(task.hook_origin_depth, depth_in(os.environ[DEPTH_VARIABLE]) + 1)
    return replace(task, source_agent=agent_name(task.source_agent), hook_origin_depth=depth)


def enqueue(redis: Redis, options: FleetOptions, agent: str, task: Task, now: float) -> Enqueued:
    stream, limit = key_of(options.agent_stream, agent), options.limits.agent_stream_length
    source = task.source_agent
    with faults_in_words():
        if refused := refusal(redis, options, source, agent, task.hook_origin_depth, now):
            return Enqueued(stream, refusal=refused)
        values = chain.from_iterable(task.as_entry().items())
        answer = redis.register_script(_ADD)([stream], [limit, *values])
    if isinstance(answer, str):
        # The task is queued even if this fails, and its executor records the trigger too.
        with suppress(OncebittenError), faults_in_words():
            record(redis, options, source, agent, now)
        return Enqueued(stream, answer)
    message = f"{stream} is full: its limit is {limit:,}, and the tasks in it are not yet done"
    message += "" if answer else "; no executor has ever read it"
    return Enqueued(stream, refusal=Finding("stream-full", "critical", stream, message))


def lacks_executor(redis: Redis, stream: str) -> bool:
    """Whether no executor has ever read the stream, as when an agent's name is mistyped."""
    with suppress(OncebittenError), faults_in_words():
        return not redis.xinfo_groups(stream)
    return False
