-- Stands before the scripts that write records. `classes` says what one unit of each class counts toward; record.go
-- writes that table from the statuses' own.

-- Moves the sale's counters by some orders of one class and variant. Negative numbers take them away.
local function count(class, variant, units, orders)
  local held, waiting = class.held * units, class.waiting * orders
  add('held:' .. variant, held)
  add(class.unpaid == 1 and 'unpaid' or 'sold', held)
  add('waiting', waiting)
  if class.provisional then
    add('reserved:' .. variant, held)
    add('unstored:' .. variant, waiting)
    add('backlog', orders)
  end
end

