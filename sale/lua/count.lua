-- Stands before the scripts that write records. `classes` says what one unit of each class counts toward; record.go
-- writes that table from the statuses' own.

local function reserved_letter() return sale.pay_step == '1' and 'R' or 'r' end

-- Reads a record's items: "variant:units,variant:units", or one variant that has the whole quantity. That may have
-- alternatives, as in "a|b|c", which take no units.
local function parse_items(word, quantity)
  local items = {}
  for variant, units in string.gmatch(word, '([^:,]+):(%d+)') do items[#items + 1] = { variant = variant, units = tonumber(units) } end
  if #items > 0 then return items end
  for variant in string.gmatch(word, '[^|]+') do items[#items + 1] = { variant = variant, units = #items == 0 and quantity or 0 } end
  return items
end

-- Moves the sale's counters by some orders of one class that have the same items. A negative number takes them away.
local function count(class, items, orders)
  local waiting = class.waiting * orders
  for _, item in ipairs(items) do
    local held = class.held * item.units * orders
    add('held:' .. item.variant, held)
    add(class.unpaid == 1 and 'unpaid' or 'sold', held)
    if class.provisional then
      add('reserved:' .. item.variant, held)
      add('unstored:' .. item.variant, waiting)
    end
  end
  add('waiting', waiting)
  if class.provisional then
    add('unstored', waiting)
    add('backlog', orders)
  end
end

-- In a sale with limit_by, a record's place ends in "#person". The people hash has "units orders uncounted waiting" for
-- each person. A script notes how far it moves those, and reads only the ones that it needs.
local people = {}

local function person_in(record) return string.match(record, '^. %d+ %S+ [^ #]*#(%S+)') end

local function person_named(name)
  people[name] = people[name] or { 0, 0, 0, 0 }
  return people[name]
end

local function person_has(name)
  local moved = person_named(name)
  moved.stored = moved.stored or { string.match(redis.call('HGET', people_key, name) or '0 0 0 0', '(%S+) (%S+) (%S+) (%S+)') }
  local stored = moved.stored
  return stored[1] + moved[1], stored[2] + moved[2], stored[3] + moved[3], stored[4] + moved[4]
end

-- A sign of -1 takes the record away.
local function count_person(record, sign)
  local name = person_in(record)
  if not name then return end
  local letter, quantity = string.match(record, '^(.) (%d+)')
  local class, moved = classes[letter], person_named(name)
  moved[1], moved[2] = moved[1] + sign * class.units * quantity, moved[2] + sign * class.orders
  moved[3], moved[4] = moved[3] + sign * class.uncounted, moved[4] + sign * class.waiting
end

local function save_people()
  local writes, gone = {}, {}
  for name, moved in pairs(people) do
    if moved[1] ~= 0 or moved[2] ~= 0 or moved[3] ~= 0 or moved[4] ~= 0 then
      local counts = string.format('%d %d %d %d', person_has(name))
      if counts == '0 0 0 0' then
        gone[#gone + 1] = name
      else
        writes[#writes + 1] = name
        writes[#writes + 1] = counts
      end
    end
  end
  call_sliced('HSET', people_key, writes)
  call_sliced('HDEL', people_key, gone)
end
