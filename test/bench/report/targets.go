package report

import "slices"

// line is Flashgate's figure for one metric, and the target for its ratio to another contender's.
// With no other contender, the target is for the figure itself. The labels describe the full size.
type line struct {
	label, row, metric, other string
	target                    target
}

type target struct {
	// relation is empty where there is no target, so that a bound can be 0.
	relation string
	bound    float64
	// absolute makes it a target for the figure itself, even beside another contender.
	absolute bool
}

const least, most = "at least", "at most"

func atLeast(bound float64) target { return target{relation: least, bound: bound} }

func atMost(bound float64) target { return target{relation: most, bound: bound} }

func figureAtMost(bound float64) target { return target{relation: most, bound: bound, absolute: true} }

var none target

// headlines always get enough pairs, however far they are from their targets.
var headlines = []line{
	{"rush, 10,000 quiet watchers for 1,000 units: p99 to the answer", "rush", "p99_ms", Echo, atMost(1.5)},
	{"", "rush", "p99_ms", Tuned, atMost(0.75)},
	{"the same rush: until every winner is told confirmed", "rush", "confirmed_ms", Tuned, atMost(1)},
	{"sustained winners, confirmed to the client", "winners", "per_s", Tuned, atLeast(1.2)},
	{"sustained refusals, sold out", "sold-out", "per_s", Tuned, atLeast(0.9)},
	{"storing orders with their events", "store", "per_s", Tuned, atLeast(1.1)},
	{"one purchase on an idle node: to the confirmed push", "single", "confirmed_ms", Tuned, atMost(1.4)},
	{"the same with Postgres 2 ms away", "single-far", "confirmed_ms", Tuned, atMost(1.25)},
}

// counted are figures that noise does not move.
var counted = []line{
	{"one purchase, background work included: round trips to Postgres", "single-far", "round_trips", Tuned, figureAtMost(3)},
	{"the same: round trips to Redis", "single", "redis_round_trips", Tuned, none},
	{"the same: allocations", "single", "allocations", Tuned, none},
	{"allocations for each sustained winner", "winners", "allocations", Tuned, none},
	{"allocations for each refusal", "sold-out", "allocations", Tuned, none},
}

var sideBySide = slices.Concat(headlines, stages)

var stages = []line{
	{"sustained refusals beside what the machine allows", "sold-out", "per_s", Echo, none},
	{"storing beside what the machine allows", "store", "per_s", Copy, atLeast(0.4)},
	{"reserve decisions, winners", "reserve", "reserved_per_s", Tuned, none},
	{"reserve decisions, sold out; the rival only reads its flag", "reserve", "sold_out_per_s", Tuned, none},
	{"resident memory for each of 15,000 watchers", "connections", "resident_kib", Centrifuge, atMost(0.65)},
	{"server CPU for each delivered state", "connections", "state_cpu_us", Bare, atMost(1.15)},
	{"", "connections", "state_cpu_us", Centrifuge, atMost(1)},
	{"15,000 clients connect, sign in and watch", "connections", "connect_ms", Centrifuge, atMost(1)},
	{"one purchase on an idle node: to the answer", "single", "answer_ms", Tuned, none},
}

var payments = []line{
	{"3,000 winners pay, give an address and are reported paid: winners completed", "checkout", "per_s", Earlier, noLower},
	{"the same: answers of `unavailable`", "checkout", "unavailable", Earlier, figureAtMost(0)},
	{"the same with Postgres 2 ms away: winners completed", "checkout-far", "per_s", Earlier, noLower},
	{"the same: answers of `unavailable`", "checkout-far", "unavailable", Earlier, figureAtMost(0)},
	{"meanwhile, a new purchase in that sale: p99 to the confirmed push", "meanwhile", "confirmed_p99_ms", Earlier, figureAtMost(250)},
	{"the same, as a ratio", "meanwhile", "confirmed_p99_ms", Earlier, noHigher},
	{"meanwhile, a `pay` in another sale: p99", "meanwhile", "other_pay_p99_ms", Earlier, figureAtMost(250)},
	{"the same, as a ratio", "meanwhile", "other_pay_p99_ms", Earlier, noHigher},
	{"3,000 orders are reported `paid` over 100 connections", "round-trips", "per_s", Earlier, noLower},
	{"the same: round trips to Postgres for each", "round-trips", "round_trips", Earlier, figureAtMost(0.5)},
	{"2,000 payments reported to two nodes in the second before `pay_by`, Postgres 2 ms away: orders that expired in eight rounds", "deadline", "expired", Earlier, figureAtMost(0)},
	{"the same: from `pay_by` until 100 unpaid orders have expired", "deadline", "unpaid_late_ms", Earlier, unitsBackInTime},
}

var crowds = []line{
	{"Redis's CPU for each refused stranger, with batches full", "strangers", "still_redis_us", Earlier, noHigher},
	{"the same while a unit returns every 100 ms", "strangers", "returns_redis_us", Earlier, noHigher},
	{"a million buyers on seven nodes' queues, without sockets: answers of `unavailable`", "million", "unavailable", Earlier, figureAtMost(0)},
	{"the same: until all are answered", "million", "answered_ms", Earlier, none},
	{"the same: until all have arrived, of a planned 700 ms", "million", "arriving_ms", Earlier, none},
	{"the same: Redis's CPU", "million", "redis_cpu_ms", Earlier, none},
	{"the node's CPU for 15,000 quiet watchers of a sale that has not begun", "waiting", "cpu_percent", Earlier, noHigher},
	{"the same: bytes to each watcher", "waiting", "watcher_bytes_per_s", Earlier, none},
	{"an honest buyer's p99 from `buy` to `confirmed`, beside 64 connections that send bad 16 KB tokens", "bad-tokens", "confirmed_p99_ms", Earlier, unspoiled},
	{"beside 64 that have 100 watches and repeat `auth`", "repeated-auth", "confirmed_p99_ms", Earlier, unspoiled},
	{"beside 64 that read lists of 1,000 sales", "long-lists", "confirmed_p99_ms", Earlier, unspoiled},
	{"the same from connecting, on a node that is full of sockets that send nothing", "silent-sockets", "visit_p99_ms", Earlier, unspoiled},
	{"on a node that is full of idle HTTP connections", "idle-http", "visit_p99_ms", Earlier, unspoiled},
}

// unitsBackInTime is what the manual promises. Expiry first waits for payments that may be on their way.
var unitsBackInTime = figureAtMost(3000)

var unspoiled = figureAtMost(50)

// noise is what "no slower than before" allows.
const noise = 0.1

var noHigher, noLower = atMost(1 + noise), atLeast(1 - noise)

var besideEarlier = []line{
	{"two nodes sell items with `limit_by`, while winners pay and orders expire: winners confirmed", "busy", "per_s", Earlier, noLower},
	{"15,000 clients connect, sign in and watch", "connections", "connect_ms", Earlier, noHigher},
	{"resident memory for each of them", "connections", "resident_kib", Earlier, noHigher},
	{"server CPU for each delivered state", "connections", "state_cpu_us", Earlier, noHigher},
	{"one `pay` on an idle node", "single-payment", "pay_ms", Earlier, noHigher},
	{"one `paid` on an idle node", "single-payment", "paid_ms", Earlier, noHigher},
	{"10,000 orders expire together: from `pay_by` until a watcher sees all units back", "expiry", "back_ms", Earlier, unitsBackInTime},
}

// slack is what "about" allows in a growth check.
const slack = 1.25

var growth = []line{
	{"15,000 and 1,500 connections: connecting all", "connections", "connect_ms", Small, atMost(10 * slack)},
	{"the same: resident memory for each", "connections", "resident_kib", Small, atMost(slack)},
	{"the same: CPU for each delivered state", "connections", "state_cpu_us", Small, atMost(slack)},
	{"100,000 and 10,000 orders in a sale: storing", "store", "per_s", Small, atLeast(1 / slack)},
	{"1,000 and 100 live sales: creating", "sales", "created_per_s", Small, atLeast(1 / slack)},
	{"the same: CPU a second for each watched sale", "sales", "watched_cpu_us", Small, atMost(slack)},
	{"the same: one purchase in each, all confirmed", "sales", "confirmed_ms", Small, atMost(10 * slack)},
	{"a million orders and none in the table: one purchase, confirmed", "table", "confirmed_ms", Small, atMost(slack)},
	{"the same: 2,000 purchases at once, all confirmed", "table", "rush_confirmed_ms", Small, atMost(slack)},
	{"200,000 and 200 waiting: serving a returned unit", "line", "serve_ms", Small, atMost(slack)},
	{"the same in a hall, where only the last 50 in line fit", "hall-line", "serve_ms", Small, atMost(slack)},
	{"a rush for a hall with orders of three items, and the plain rush: p99 to the answer", "hall", "p99_ms", Small, atMost(slack)},
	{"a rush with `limit_by`, and the plain rush: p99 to the answer", "limit-by", "p99_ms", Small, atMost(1.1)},
	{"300,000 and 1,000 orders in a sale: erasing a buyer", "erase", "erase_ms", Small, atMost(2)},
	{"345 edits and one: exporting 20,000 orders", "edits", "export_ms", Small, atMost(slack)},
	{"the same: the node's peak memory", "edits", "node_peak_mib", Small, atMost(slack)},
}

var scale = []line{
	{"60 s of overload, with the clients on a core of their own: winners confirmed, over the best sustained rate", "overload", "kept", "", atLeast(0.75)},
	{"the same: purchases sent, over that rate, of a planned 3", "overload", "offered", "", none},
	{"the same: winners confirmed", "overload", "per_s", "", none},
	{"the same: the node's peak memory", "overload", "peak_mib", "", none},
	{"60,000 clients on four nodes rush for 5,000 units: p99 to the answer", "large-rush", "p99_ms", "", none},
	{"until every winner is told `confirmed`", "large-rush", "confirmed_ms", "", none},
	{"answers of `unavailable`", "large-rush", "unavailable", "", atMost(0)},
	{"sent to each client, from the opening's push to the sell-out's", "large-rush", "watcher_bytes", "", none},
	{"the nodes' CPU for each client in that time", "large-rush", "rush_cpu_us", "", none},
	{"the nodes' CPU for each client's connecting", "large-rush", "connect_cpu_us", "", none},
	{"the nodes' peak memory for each client", "large-rush", "peak_kib", "", none},
	{"draw of 200,000 entries for 2,000 units: entries stored", "draw", "entries_per_s", "", none},
	{"from `draw_at` until every winner has the push", "draw", "winners_pushed_ms", "", atMost(5000)},
	{"from the end until 198,000 are `missed`", "draw", "missed_ms", "", none},
	{"longest Lua call while entries arrive", "draw", "entries_script_ms", "", atMost(50)},
	{"longest Lua call in the draw", "draw", "draw_script_ms", "", atMost(50)},
	{"longest Lua call at the end", "draw", "end_script_ms", "", atMost(50)},
	{"another sale's p99 to the answer: before", "draw", "quiet_other_p99_ms", "", none},
	{"the same, in the draw", "draw", "draw_other_p99_ms", "", none},
	{"the same, at the end", "draw", "end_other_p99_ms", "", none},
	{"another sale's p99 to the confirmed push: before", "draw", "quiet_other_confirmed_p99_ms", "", none},
	{"the same, in the draw", "draw", "draw_other_confirmed_p99_ms", "", none},
	{"the same, at the end", "draw", "end_other_confirmed_p99_ms", "", none},
	{"raffle of 200,000 entries with three choices: from `draw_at` until the seal shows", "raffle", "seal_ms", "", atMost(5000)},
	{"from the random value until every winner has the push", "raffle", "winners_pushed_ms", "", atMost(5000)},
	{"the same until 198,000 losers are told", "raffle", "losers_told_ms", "", none},
	{"another sale's p99 to the confirmed push: in the seal", "raffle", "seal_other_confirmed_p99_ms", "", atMost(250)},
	{"the same, until the losers are told", "raffle", "draw_other_confirmed_p99_ms", "", atMost(250)},
	{"the node's added memory for an audit of 300,000 orders", "audit", "added_mib", "", atMost(100)},
	{"a sale with 300,000 unpaid orders: until a freeze is in force", "freeze", "freeze_ms", "", atMost(1000)},
	{"its thaw, while payments arrive: until the last order's time runs again", "freeze", "thaw_ms", "", none},
	{"orders with less time than at the freeze", "freeze", "short_of_time", "", atMost(0)},
	{"reports of `paid` that failed", "freeze", "failed_payments", "", atMost(0)},
	{"the node's added memory", "freeze", "added_mib", "", atMost(100)},
	{"nine erasures in a sale of 300,000 orders: answers of `unavailable`", "erase", "unavailable", "", atMost(0)},
	{"seven sales of 100,000 events are refilled: a small sale's p99 to the confirmed push", "refills", "refill_other_confirmed_p99_ms", "", atMost(500)},
	{"until all seven are back", "refills", "refilled_ms", "", none},
	{"export of a million orders", "export", "export_ms", "", none},
	{"the node's peak memory before it", "export", "node_before_mib", "", none},
	{"the node's peak memory in it", "export", "node_peak_mib", "", none},
	{"the command's peak memory", "export", "command_peak_mib", "", none},
	{"conversion of a million orders and payments, and of 3,000 unpaid orders: until the new node is ready", "migration", "start_ms", "", none},
	{"until it has confirmed a purchase in the running sale", "migration", "selling_ms", "", atMost(60_000)},
	{"the node's peak memory in that", "migration", "node_peak_mib", "", none},
	{"idle node with 1,000 finished and 100 open sales: CPU", "idle", "cpu_percent", "", none},
	{"its Redis commands", "idle", "redis_per_s", "", none},
	{"its Postgres transactions", "idle", "postgres_per_s", "", none},
}

var allLines = slices.Concat(sideBySide, counted, crowds, payments, besideEarlier, growth, scale)

var designs = []string{Unguarded, VersionColumn, ConditionalUpdate, SkipLocked, WatchMulti, Lock, OneScript, Tuned, Flashgate}

// Missing names the figures that the tables need and the results lack.
func (r Results) Missing() (missing []string) {
	for _, l := range allLines {
		for _, contender := range []string{Flashgate, l.other} {
			if _, measured := r.median(l.row, contender, l.metric); !measured && contender != "" {
				missing = append(missing, l.row+", "+contender+": "+l.metric)
			}
		}
	}
	return missing
}
