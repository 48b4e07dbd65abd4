-- The rivals' purchase. Returns {outcome} or, for a known key, {outcome, order}.
local sale, buyers, queue = KEYS[1], KEYS[2], KEYS[3]
local user, key, order = ARGV[1], ARGV[2], ARGV[3]

local field = user .. '\n' .. key
local buyer = redis.call('HMGET', buyers, field, user)
if buyer[1] then return { 'reserved', buyer[1] } end

local terms = redis.call('HMGET', sale, 'remaining', 'limit')
if tonumber(buyer[2] or 0) >= tonumber(terms[2]) then return { 'limit_reached' } end
if tonumber(terms[1]) < 1 then return { 'sold_out' } end

redis.call('HINCRBY', sale, 'remaining', -1)
redis.call('HSET', buyers, field, order, user, (buyer[2] or 0) + 1)
redis.call('XADD', queue, '*', 'order', order)
return { 'reserved' }
