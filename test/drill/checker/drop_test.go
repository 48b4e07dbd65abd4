package checker

import "testing"

// newDrop has a sale whose one variant is x.
func newDrop(x Variant, early *EarlyAccess) *story {
	x.ID, x.Stock = "x", 1
	terms := Sale{Variants: []Variant{x}, Waitlist: true, EarlyAccess: early}
	if early != nil {
		terms.StartsAt = secondsIn(20)
	}
	s := newStory(terms)
	s.journal.sales["s"].sellsOut, s.variantID, s.mirror.counters["stock:x"] = false, "x", "1"
	s.record(event{Sale: new(s.books.sale)})
	return s
}

func (s *story) withdraw(on bool) *story {
	s.journal.InForce(s.edit(func(sale *Sale) { sale.Variants = []Variant{{ID: "x", Stock: 1, Withdrawn: on}} }))
	return s
}

func (s *story) refuseX(key, code string) {
	a := request(key, 15, 16)
	a.VariantID = "x"
	s.refuse(a, code)
}

func (s *story) cancel(id, reason string) {
	o := s.books.orders[id]
	o.Reason = reason
	s.store(o, "cancelled")
}

func TestCheckerKnowsTheRulesOfADrop(t *testing.T) {
	early, heldBack := &EarlyAccess{Claim, secondsIn(10)}, Variant{RequiresClaim: Claim}
	// In these stories the user m has the claim.
	for name, c := range map[string]struct {
		rule  Rule
		story *story
		tell  func(*story)
	}{
		"a member comes early":      {"", newDrop(Variant{}, early), func(s *story) { s.at(10).move("m", "confirmed") }},
		"a member comes too early":  {OpenSale, newDrop(Variant{}, early), func(s *story) { s.at(9).move("m", "confirmed") }},
		"a stranger comes early":    {OpenSale, newDrop(Variant{}, early), func(s *story) { s.at(19).move("a", "confirmed") }},
		"a stranger must wait":      {"", newDrop(Variant{}, early), func(s *story) { s.refuseX("a", "not_started") }},
		"a member must wait":        {TrueRefusal, newDrop(Variant{}, early), func(s *story) { s.refuseX("m", "not_started") }},
		"held back for a member":    {"", newDrop(heldBack, nil), func(s *story) { s.move("m", "confirmed"); s.refuseX("a", "not_eligible") }},
		"sold to a stranger":        {OpenSale, newDrop(heldBack, nil), func(s *story) { s.move("a", "confirmed") }},
		"held back from a member":   {TrueRefusal, newDrop(heldBack, nil), func(s *story) { s.refuseX("m", "not_eligible") }},
		"sold out for a stranger":   {TrueRefusal, newDrop(heldBack, nil), func(s *story) { s.move("m", "confirmed"); s.refuseX("a", "sold_out") }},
		"withdrawn is sold out":     {"", newDrop(Variant{}, nil), func(s *story) { s.withdraw(true).refuseX("a", "sold_out") }},
		"sold though withdrawn":     {NoOversell, newDrop(Variant{}, nil), func(s *story) { s.withdraw(true).move("a", "confirmed") }},
		"sold when it is back":      {"", newDrop(Variant{}, nil), func(s *story) { s.withdraw(true).withdraw(false).move("a", "confirmed") }},
		"dismissed without a cause": {JustCause, newDrop(Variant{}, nil), func(s *story) { s.move("a", "waiting"); s.cancel("a", "withdrawn") }},
		"left in a withdrawn line":  {FairLine, newDrop(Variant{}, nil), func(s *story) { s.move("a", "waiting"); s.at(1).withdraw(true) }},
		"dismissed from that line":  {"", newDrop(Variant{}, nil), func(s *story) { s.move("a", "waiting"); s.at(1).withdraw(true).cancel("a", "withdrawn") }},
		"a winner is dismissed":     {JustCause, newDrop(Variant{}, nil), func(s *story) { s.move("a", "confirmed"); s.withdraw(true).cancel("a", "withdrawn") }},
	} {
		t.Run(name, func(t *testing.T) {
			c.story.journal.HasClaim("m")
			c.tell(c.story)
			c.story.want(t, c.rule)
		})
	}
}

func TestCheckerCountsOnlyOrdersThatHeldAUnitByChoice(t *testing.T) {
	thrice := func(s *story, status, reason string) *story {
		for _, id := range []string{"a1", "a2", "a3"} {
			s.move(id, status)
			s.journal.AskedToCancel(s.books.orders[id], reason)
			s.cancel(id, reason)
		}
		s.relayed()
		return s
	}
	refuse := func(s *story) { s.refuse(request("a4", 1, 2), "limit_reached") }
	tellAll(t, map[string]tale{
		"a fourth unit":             {NoOversell, Sale{}, func(s *story) { thrice(s, "confirmed", "by_buyer").move("a4", "confirmed") }},
		"the shop cancelled":        {"", Sale{}, func(s *story) { thrice(s, "confirmed", "by_shop").move("a4", "confirmed") }},
		"only places in line":       {"", Sale{}, func(s *story) { thrice(s, "waiting", "by_buyer").move("a4", "confirmed") }},
		"refused after three units": {"", Sale{}, func(s *story) { refuse(thrice(s, "confirmed", "by_buyer")) }},
		"refused for the shop's":    {TrueRefusal, Sale{}, func(s *story) { refuse(thrice(s, "confirmed", "by_shop")) }},
		"refused for places":        {TrueRefusal, Sale{}, func(s *story) { refuse(thrice(s, "waiting", "by_buyer")) }},
	})
}

func TestCheckerKnowsBlocks(t *testing.T) {
	block := func(s *story) *story {
		s.journal.Blocked(Block{"a", Period{secondsIn(10), secondsIn(20)}, Period{secondsIn(11), secondsIn(19)}})
		return s
	}
	tellAll(t, map[string]tale{
		"refused in the block":       {"", Sale{}, func(s *story) { block(s).refuse(request("a", 12, 13), "not_eligible") }},
		"refused after it":           {TrueRefusal, Sale{}, func(s *story) { block(s).refuse(request("a", 21, 22), "not_eligible") }},
		"another is refused":         {TrueRefusal, Sale{}, func(s *story) { block(s).refuse(request("b", 12, 13), "not_eligible") }},
		"buys in the block":          {OpenSale, Sale{}, func(s *story) { block(s).at(12).move("a", "confirmed") }},
		"bought just before":         {"", Sale{}, func(s *story) { o := block(s).reserve("a"); s.at(12).store(o, "confirmed") }},
		"served in the block":        {OpenSale, Sale{}, func(s *story) { block(s).move("a", "waiting"); s.at(12).move("a", "confirmed") }},
		"taken out of the line":      {"", Sale{}, func(s *story) { block(s).move("a", "waiting"); s.at(12).cancel("a", "blocked") }},
		"taken out after the block":  {JustCause, Sale{}, func(s *story) { block(s).move("a", "waiting"); s.at(21).cancel("a", "blocked") }},
		"loses a unit that they had": {JustCause, Sale{}, func(s *story) { block(s).move("a", "confirmed"); s.at(12).cancel("a", "blocked") }},
	})
}
