-- Applies the next run of committed changes, if it is the next. Returns the epoch and the last number applied.
-- ARGV[13..] is a field and a record for each changed order. Counters move by the difference from the
-- record that Redis has, so it does not matter whether Redis ever saw the order before.
local epoch, applied_before, applied_after, more = ARGV[3], ARGV[4], ARGV[5], ARGV[6]
local definition, terms, pushes, line_held, has_people = ARGV[7], ARGV[8], ARGV[9], ARGV[10], ARGV[11] == '1'
local confirmations, first_field = ARGV[12], 13

-- Whatever is fenced will be written anew, so it counts as being in no epoch.
if sale.fenced then return { '0', '0' } end
if sale.epoch ~= epoch or sale.applied ~= applied_before then return { sale.epoch or '0', sale.applied or '0' } end

local refilling = not ready()
if more == '1' and refilling then
  -- There are no figures from before this transaction to show, so the refill lasts until its end.
  set('resume_at', math.max(get('resume_at'), applied_after + 1))
elseif more == '1' then
  set('figures', table.concat({ figures() }, '|'))
end

local function apply_each()
  local fields = {}
  for i = first_field, #ARGV, 2 do fields[#fields + 1] = ARGV[i] end
  local stored = call_sliced('HMGET', buyers_key, fields)

  -- A batch has few distinct heads ("class quantity items"), so they are tallied first and parsed once.
  local heads, in_line = {}, {}
  local function tally(record, sign)
    local text = string.match(record, '^. %d+ %S+')
    local head = heads[text]
    if not head then
      local class, quantity, items = string.match(text, '^(.) (%d+) (%S+)')
      head = { class = classes[class], quantity = tonumber(quantity), items = parse_items(items, tonumber(quantity)), orders = 0 }
      heads[text] = head
    end
    head.orders = head.orders + sign
    if has_people then count_person(record, sign) end
    local class = head.class
    if class == classes.W then in_line[string.match(record, '^%S+', #text + 2)] = sign > 0 end
    return class.units * head.quantity, class.orders, class.uncounted
  end

  local written, writes, users, moves = {}, {}, {}, {}
  for i = 1, #fields do
    local field, record = fields[i], ARGV[first_field - 1 + 2 * i]
    local old = written[field] or stored[i]
    local old_units, old_orders, old_uncounted = 0, 0, 0
    if old then old_units, old_orders, old_uncounted = tally(old, -1) end
    local units, orders, uncounted = tally(record, 1)
    written[field] = record
    writes[2 * i - 1], writes[2 * i] = field, record

    if not old or units ~= old_units or orders ~= old_orders or uncounted ~= old_uncounted then
      local user, key = string.match(field, '^(.*)\n(.*)$')
      local move = moves[user]
      if not move then
        move = { units = 0, orders = 0, uncounted = 0, keys = '' }
        moves[user], users[#users + 1] = move, user
      end
      move.units, move.orders = move.units + units - old_units, move.orders + orders - old_orders
      move.uncounted = move.uncounted + uncounted - old_uncounted
      if not old then move.keys = move.keys .. ' ' .. key end
    end
  end

  local summaries = call_sliced('HMGET', buyers_key, users)
  for i, user in ipairs(users) do
    local units, orders, uncounted, keys = parse_summary(summaries[i])
    local move = moves[user]
    writes[#writes + 1] = user
    writes[#writes + 1] = string.format('%d %d %d%s%s', units + move.units, orders + move.orders, uncounted + move.uncounted, keys, move.keys)
  end

  for _, head in pairs(heads) do count(head.class, head.items, head.orders) end

  local joined, left = {}, {}
  for member, present in pairs(in_line) do
    if present then
      joined[#joined + 1] = '0'
      joined[#joined + 1] = member
    else
      left[#left + 1] = member
    end
  end

  call_sliced('HSET', buyers_key, writes)
  save_people()
  call_sliced('ZADD', line_key, joined)
  call_sliced('ZREM', line_key, left)
end

-- A run that only confirms reservations comes as "cursor nonce version", and a line "orders class quantity items" for each
-- head. If that entry is here, so are the reservations, and no record need be read. A user's counts stay as they are.
local function apply_confirmations()
  local cursor_id, nonce, version = string.match(confirmations, '^(%S+) (%S+) (%S+)')
  local entry = version and version == sale.version and redis.call('XRANGE', stream_key, cursor_id, cursor_id)[1]
  if not entry or entry[2][2] ~= nonce then return false end
  for number, class, quantity, word in string.gmatch(confirmations, '\n(%d+) (.) (%d+) (%S+)') do
    local items, orders = parse_items(word, tonumber(quantity)), tonumber(number)
    count(classes[reserved_letter()], items, -orders)
    count(classes[class], items, orders)
  end
  for from = first_field, #ARGV, 1000 do redis.call('HSET', buyers_key, unpack(ARGV, from, math.min(from + 999, #ARGV))) end
  return true
end

if not apply_confirmations() then apply_each() end
if definition ~= '' then
  redis.call('SET', definition_key, definition)
  for field, value in string.gmatch(terms, '([^=\n]+)=([^\n]*)') do set(field, value) end
  -- A marker for a time that has since been moved counted for nothing, and must not stand in for a later one.
  if sale.end_marker ~= sale.ends_at then set('end_marker', '') end
  if sale.draw_marker ~= sale.draw_at then set('draw_marker', '') end
end
note_keys()
set('applied', applied_after)
set('midway', more)
set('line_held', line_held)
-- A refill pushes no old news. It shows a gap, even if its epoch is not new, and nodes then send their users what stands.
if ready() then publish(refilling and -1 or applied_before, refilling and '' or pushes) end
save()
return { epoch, applied_after }
