-- Decides a batch of purchases in turn. Nothing is written until all are decided.
-- ARGV[10..] are the users, and ARGV[7] has a line for each: "key intent quantity items place id amount currency".
-- The intent is "buy", "wait" (buy or join the line) or "look" (the node has a refusal of its own: take nothing).
-- ARGV[9] has a "1" or a "0" for each: whether it may buy from the time in ARGV[8]. It is empty if none may.
-- Returns the outcome, a snapshot, and one line a purchase: "reserved", "waiting", "=" and the key's known order, or
-- a word for each refusal that applies. The node chooses among those and its own.
local sale_version, deadline, nonce, max_backlog = ARGV[3], tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[6])
local requests, early_at, early, request_count = ARGV[7], tonumber(ARGV[8]), ARGV[9], #ARGV - 9

if not ready() then return { 'not_ready' } end
-- A node that wakes up after hanging must not buy for someone who has long since gone.
if now > deadline then return { 'late', (snapshot()) } end
-- The node checked price, variant and claim against this version.
if sale.version ~= sale_version then return { 'other_version', redis.call('GET', definition_key) or '' } end

local current = phase()
local closed = refusal_of_phase[current]
local open_early = current == 'upcoming' and early ~= '' and now >= early_at
-- Nobody waits in a presale that is capped, or that comes before a draw: the rest of the stock is for everyone.
local capped = open_early and get('stock:^') > 0
local has_line = sale.has_line == '1' and not capped and not (open_early and awaits_draw())
local entering = awaits_draw() and not entries_closed() and not open_early
local by_person = sale.by_person == '1'
local serving = line_first()
-- Most of a crowd has no order and comes too late. Their requests need not even be parsed.
local answer_to_strangers = closed or (current == 'sold_out' and not has_line and not serving and 'sold_out')

local summaries = redis.call('HMGET', buyers_key, unpack(ARGV, 10, #ARGV))
if answer_to_strangers and not open_early then
  local strangers = 0
  while summaries[strangers + 1] == false do strangers = strangers + 1 end
  if strangers == request_count then return { 'refused', (snapshot()), string.rep(answer_to_strangers .. '\n', strangers) } end
end

local limit, max_orders, max_uncounted = get('limit'), get('max_orders'), get('max_uncounted')
local reserved = reserved_letter()
local created_at = ' ' .. digits(now)
local room = max_backlog - get('backlog')

local written, writes, entry, answers = {}, {}, {}, {}
local line_number, line_start = 1, 1

-- What this batch has left of each counter.
local pool_of, members = read_pools()
local counters = {}
if capped then counters['^'] = { left = math.max(0, get('stock:^') - get('unpaid') - get('sold')) } end
local function counter_of(name)
  -- Postgres cannot serve a waiter that it has not seen, so nobody may pass one that is on its way there.
  counters[name] = counters[name] or { left = left_of(name, members), unseen_waiter = tallied('unstored:', name, members) > 0 }
  return counters[name]
end

-- A batch has few distinct wishes ("quantity items"). Each has what it takes from each counter, and the number of orders
-- that it has added to each class.
local wishes = {}
local function wish_of(text)
  if wishes[text] then return wishes[text] end
  local quantity, word = string.match(text, '(%d+) (%S+)')
  local wish, taken = { quantity = tonumber(quantity), items = parse_items(word, tonumber(quantity)), takes = {}, added = {} }, {}
  for i, item in ipairs(wish.items) do
    local names = { item.variant, pool_of[item.variant] }
    if capped then names[#names + 1] = '^' end
    for _, name in ipairs(names) do
      -- A take that follows another from the same counter needs room for both.
      local before = taken[name] or 0
      taken[name] = before + item.units
      table.insert(wish.takes, { counter = counter_of(name), units = item.units, before = before, item = i })
    end
  end
  wishes[text] = wish
  return wish
end

-- Returns nothing if the wish fits. Otherwise it names the first item that is gone or, failing that, the first that is
-- short, with how many of it would fit beside the items before it.
local function short_of_stock(wish)
  if serving then return 'serving' end
  local item, room, must_yield = nil, nil, false
  for _, take in ipairs(wish.takes) do
    -- Postgres gives a waiter its alternative, so only the first choice counts here.
    if take.units > 0 then
      if take.counter.left == 0 then return 'gone:' .. take.item .. ':0' end
      local left = take.counter.left - take.before
      if take.units > left and (not item or item == take.item and left < room) then item, room = take.item, left end
      must_yield = must_yield or take.counter.unseen_waiter
    end
  end
  if item then return string.format('only:%d:%d', item, room) end
  return must_yield and 'serving' or nil
end

local function has_entered(user, keys)
  for key in string.gmatch(keys, '%S+') do
    local record = written[user .. '\n' .. key] or redis.call('HGET', buyers_key, user .. '\n' .. key)
    if record and classes[string.sub(record, 1, 1)].waiting == 1 then return true end
  end
  return false
end

-- The same limits bind a user and a person.
local function limit_passed(quantity, units, orders, uncounted, entered)
  if entering and entered then return 'second_entry' end
  if units + quantity > limit then return 'too_many_units' end
  if orders - uncounted >= max_orders or uncounted >= max_uncounted then return 'too_many_orders' end
end

local function decide(i, user, summary, let_in_early)
  for _ = line_number, i - 1 do line_start = string.find(requests, '\n', line_start, true) + 1 end
  line_number = i
  local key, intent, details, wish = string.match(requests, '^(%S+) (%S+)( (%d+ %S+) [^\n]*)', line_start)
  local field = user .. '\n' .. key

  -- The key comes first: whoever won the last unit must not hear "sold out" on a retry.
  local known = summary and (written[field] or redis.call('HGET', buyers_key, field))
  if known then return '=' .. with_ahead(known) end

  wish = wish_of(wish)
  local units, orders, uncounted, keys = parse_summary(summary)
  local quantity, shortage = wish.quantity, short_of_stock(wish)
  local fits = not shortage
  local refusals = not let_in_early and closed or ''
  local passed = limit_passed(quantity, units, orders, uncounted, entering and units > 0 and has_entered(user, keys))
  if not passed and by_person and refusals == '' then
    local person_units, person_orders, person_uncounted, waiting = person_has(person_in('-' .. details))
    passed = limit_passed(quantity, person_units, person_orders, person_uncounted, waiting > 0)
    passed = passed and 'person_' .. passed
  end
  if passed then refusals = refusals .. ' ' .. passed end
  if not fits and not entering and not (has_line and intent == 'wait') then refusals = refusals .. ' ' .. shortage end
  if #entry >= room then refusals = refusals .. ' backlog' end
  if refusals ~= '' or intent == 'look' then return refusals end

  local letter = fits and reserved or 'w'
  local class = classes[letter]
  wish.added[letter] = (wish.added[letter] or 0) + 1
  for _, take in ipairs(wish.takes) do
    take.counter.left, take.counter.unseen_waiter = take.counter.left - class.held * take.units, take.counter.unseen_waiter or not fits
  end

  local record = letter .. details .. created_at
  if by_person then count_person(record, 1) end
  summary = string.format('%d %d %d%s %s', units + class.units * quantity, orders + class.orders, uncounted, keys, key)
  written[field], written[user] = record, summary
  local n = #writes
  writes[n + 1], writes[n + 2], writes[n + 3], writes[n + 4] = field, record, user, summary
  entry[#entry + 1] = field .. '\n' .. record
  return fits and 'reserved' or 'waiting'
end

for i = 1, request_count do
  local user = ARGV[9 + i]
  local summary = written[user] or summaries[i]
  local let_in_early = open_early and string.sub(early, i, i) == '1'
  answers[i] = not summary and not let_in_early and answer_to_strangers or decide(i, user, summary, let_in_early)
end

if #entry == 0 then return { 'refused', (snapshot()), table.concat(answers, '\n') } end

-- A late waiter must stand behind the draw in the stream.
append_markers(nonce)
-- If all before it is stored, the node is handed the entry and the one that it follows, and need not read the stream.
local before = get('backlog') == 0 and redis.call('XREVRANGE', stream_key, '+', '-', 'COUNT', 1)[1]
local body = table.concat(entry, '\n')
local id = redis.call('XADD', stream_key, '*', 'nonce', nonce, 'kind', 'orders', 'count', #entry, 'body', body, 'version', sale_version)
call_sliced('HSET', buyers_key, writes)
save_people()
note_keys()
for _, wish in pairs(wishes) do
  for letter, orders in pairs(wish.added) do count(classes[letter], wish.items, orders) end
end
local state = publish(sale.applied, '')
save()
if not before then return { 'admitted', state, table.concat(answers, '\n') } end
return { 'admitted', state, table.concat(answers, '\n'), before[1], before[2][2] or '', id, nonce, body }
