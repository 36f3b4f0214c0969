"""The steps that an executor takes in Redis, each of them atomic."""

# The first key is the stream. The first two arguments are the group and the consumer.
_START = """
local stream, group, me = KEYS[1], ARGV[1], ARGV[2]
local function pending(...) return redis.call('XPENDING', stream, group, ...) end
local function owner_of(id) return (pending(id, id, 1)[1] or {})[2] end
local function give(id, owner, deliveries)
  redis.call('XCLAIM', stream, group, owner, 0, id, 'RETRYCOUNT', deliveries, 'JUSTID')
end
local function dismiss(owner)
  if #pending('-', '+', 1, owner) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, owner)
  end
end
"""

JOIN = f"""{_START}
local answer = redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
if answer.err and not answer.err:find('BUSYGROUP') then return answer end
if not answer.err then return #redis.call('XINFO', 'GROUPS', stream) - 1 end
"""

# XAUTOCLAIM can't tell one owner from another, and drops a trimmed entry from the list.
RECLAIM = f"""{_START}
local waiting, retrying, after, retry_ms, claim_ms = unpack(ARGV, 3)
local row
for _, consumer in ipairs(pending()[4] or {{}}) do
  local owner, found = consumer[1], nil
  if owner == waiting then
    found = pending('(' .. after, '+', 1, owner)[1]
  elseif owner == retrying then
    found = pending('IDLE', retry_ms, '-', '+', 1, owner)[1]
  elseif claim_ms ~= '-1' then
    found = pending('IDLE', claim_ms, '-', '+', 1, owner)[1]
  end
  if found and (not row or row[2] == waiting) then row = found end
end
if not row then return nil end
local entry = redis.call('XRANGE', stream, row[1], row[1])[1]
if entry then
  give(row[1], me, row[4])
  if row[2] ~= me then dismiss(row[2]) end
end
return {{row[1], row[2], row[4], entry and entry[2] or {{}}}}
"""

# A task that is nobody's was trimmed, or Redis has forgotten that it gave it out. Its run goes on.
HOLD = f"""{_START}
local id, deliveries, note, kept_s = unpack(ARGV, 3)
local owner = owner_of(id)
if owner and owner ~= me then return 0 end
if owner then give(id, me, deliveries) end
if note ~= '' then redis.call('SET', KEYS[2], note, 'EX', kept_s) end
return 1
"""

SET_ASIDE = f"""{_START}
local id, deliveries, owner = unpack(ARGV, 3)
if owner_of(id) == me then
  give(id, owner, deliveries)
  redis.call('DEL', KEYS[2])
end
"""

ACKNOWLEDGE = f"""{_START}
redis.call('XACK', stream, group, ARGV[3])
redis.call('DEL', KEYS[2])
"""

# A script that fails is not rolled back, so what may fail comes first.
BURY = f"""{_START}
local id = ARGV[3]
local owner = owner_of(id)
if not owner or (owner ~= me and #redis.call('XRANGE', stream, id, id) > 0) then return 0 end
redis.call('XADD', KEYS[3], '*', unpack(ARGV, 4))
redis.call('XACK', stream, group, id)
redis.call('DEL', KEYS[2])
return 1
"""

BACKLOG = f"""{_START}
local counts, held, time = {{[ARGV[3]] = 0, [ARGV[4]] = 0}}, {{}}, redis.call('TIME')
for _, consumer in ipairs(pending()[4] or {{}}) do
  if counts[consumer[1]] then
    counts[consumer[1]] = tonumber(consumer[2])
  else
    for _, row in ipairs(pending('-', '+', 10, consumer[1])) do
      held[#held + 1] = {{row[1], time[1] * 1000 + time[2] / 1000 - row[3]}}
    end
  end
end
return {{counts[ARGV[3]], counts[ARGV[4]], held}}
"""

LEAVE = f"{_START}dismiss(me)"
