-- Shares one provider's calls among all nodes. It spaces them evenly, since a burst is what a provider counts.
-- 'take' returns how many microseconds the caller must wait for its calls, or -1 if that is more than its patience.
-- 'slow' follows a 429: calls stop for a while, and then come further apart. That wears off over half a minute.
local key = KEYS[1]
local action, cost_us, limit_us = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local wears_off_us, slowest = 30000000, 16

local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local stored = redis.call('HMGET', key, 'next', 'slowed_at', 'slowness')
local next_at, slowed_at, slowness = tonumber(stored[1] or 0), tonumber(stored[2] or 0), tonumber(stored[3] or 1)
local slowness_now = 1 + (slowness - 1) * math.min(1, math.max(0, 1 - (now - slowed_at) / wears_off_us))
local wait = math.max(0, next_at - now)

if action == 'slow' then
  -- The calls that were on their way together are refused together, and count once.
  if math.abs(now - slowed_at) > 1000000 then slowed_at, slowness = now, math.min(slowest, slowness_now * 1.5) end
  next_at = math.max(next_at, now + limit_us)
elseif wait > limit_us then
  return -1
else
  next_at = now + wait + cost_us * slowness_now
end
redis.call('HSET', key, 'next', string.format('%d', math.floor(next_at)), 'slowed_at', string.format('%d', slowed_at), 'slowness', tostring(slowness))
redis.call('PEXPIRE', key, math.floor((next_at - now + wears_off_us) / 1000))
return wait
