-- Returns the commands that this user may not run, of those without which nothing is sold. It runs none of them.
local key, channel = KEYS[1], ARGV[1]
local needed = {
  { 'PUBLISH', channel, '' }, { 'GET', key }, { 'SET', key, '' }, { 'UNLINK', key }, { 'HGETALL', key }, { 'HGET', key, '' },
  { 'HMGET', key, '' }, { 'HSET', key, '', '' }, { 'XADD', key, '*', '', '' }, { 'XRANGE', key, '-', '+' }, { 'XTRIM', key, 'MINID', '0' },
}

local denied = {}
for _, call in ipairs(needed) do
  -- Before Redis 7 a script cannot ask.
  local asked, allowed = pcall(function() return redis.acl_check_cmd(unpack(call)) end)
  if asked and not allowed then denied[#denied + 1] = call[1] end
end
return denied
