package domain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits of a sale.
const (
	MaxSaleBytes     = 256 << 10
	maxStock         = 1_000_000_000
	maxVariants      = 200
	maxTags          = 16
	maxPools         = 16
	maxClaimChars    = 200
	maxMetadataBytes = 4 << 10
	maxMetadataDepth = 32
	maxPayWithinMS   = 30 * 24 * 3600 * 1000
)

// CheckID refuses what cannot name a sale, a variant or a tag.
func CheckID(field, id string) error {
	if !ValidID(id) {
		return Invalid("%s %.70q must be 1 to 64 of a-z, 0-9, _ and -, and start with a letter or digit", field, id)
	}
	return nil
}

func checkRange(field string, value, least, most int64) error {
	if value < least || value > most {
		return Invalid("%s must be from %d to %d, not %d", field, least, most, value)
	}
	return nil
}

// IsWebAddress reports whether the text is an absolute http or https address.
func IsWebAddress(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// checkURL admits http and https. With relative set, a path on the shop page's own host passes too.
func checkURL(field, text string, relative bool) error {
	if err := CheckLine(field, text, 2000); err != nil || text == "" {
		return err
	}
	parsed, err := url.Parse(text)
	if IsWebAddress(text) || err == nil && relative && parsed.Scheme == "" && parsed.Host == "" && strings.HasPrefix(text, "/") {
		return nil
	}
	return Invalid("%s must be an address that starts with https:// or http://", field)
}

func checkMetadata(field string, metadata Metadata) error {
	encoded, err := json.Marshal(metadata)
	if err != nil || len(encoded) > maxMetadataBytes {
		return Invalid("%s must be a JSON object of at most %d bytes", field, maxMetadataBytes)
	}
	// Metadata is passed on as raw JSON, so it must hold nothing that Postgres or Lua refuses to parse.
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	for depth := 0; decoder.InputOffset() < int64(len(encoded)); {
		token, err := decoder.Token()
		text, _ := token.(string)
		switch {
		case err != nil || strings.ContainsRune(text, utf8.RuneError):
			return Invalid("%s is not valid UTF-8", field)
		case strings.ContainsRune(text, 0):
			return Invalid("%s has the control character U+0000", field)
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		case token == json.Delim('{') || token == json.Delim('['):
			if depth++; depth > maxMetadataDepth {
				return Invalid("%s is nested more than %d deep", field, maxMetadataDepth)
			}
		}
	}
	return nil
}

func (s *Sale) checkTexts() error {
	if strings.TrimSpace(s.Title) == "" {
		return Invalid("title must not be empty")
	}
	return cmp.Or(
		CheckID("id", s.ID),
		CheckText("title", s.Title, 200),
		CheckText("description", s.Description, 10_000),
		CheckLine("requires_claim", s.RequiresClaim, maxClaimChars),
		checkURL("image_url", s.ImageURL, true),
		checkMetadata("metadata", s.Metadata),
	)
}

func (s *Sale) checkStock() error {
	if (s.Stock == nil) == (len(s.Variants) == 0) {
		return Invalid("stock or variants is required, and not both")
	}
	if err := checkRange("per_user_limit", s.PerUserLimit, 1, maxStock); err != nil {
		return err
	}
	// The largest order must still have an exact amount.
	maxPrice := (MaxAmount - min(s.DearestPostage(), MaxAmount)) / min(s.PerUserLimit, MaxQuantity)
	errs := []error{
		checkRange("max_orders_per_user", s.MaxOrdersPerUser, 0, maxStock),
		checkRange("price", s.Price, 0, maxPrice),
		checkRange("list_price", s.ListPrice, 0, MaxAmount),
	}
	if s.Stock != nil {
		errs = append(errs, checkRange("stock", *s.Stock, 0, maxStock))
	}
	for i, variant := range s.Variants {
		prefix := fmt.Sprintf("variants[%d].", i)
		if slices.ContainsFunc(s.Variants[:i], func(v Variant) bool { return v.ID == variant.ID }) {
			errs = append(errs, Invalid("%sid %.70q is used twice", prefix, variant.ID))
		}
		errs = append(errs, CheckID(prefix+"id", variant.ID), CheckText(prefix+"title", variant.Title, 200),
			checkClaim(prefix+"requires_claim", variant.RequiresClaim),
			checkMetadata(prefix+"metadata", variant.Metadata))
		if variant.Stock != nil {
			errs = append(errs, checkRange(prefix+"stock", *variant.Stock, 0, maxStock))
		}
		if variant.Price != nil {
			errs = append(errs, checkRange(prefix+"price", *variant.Price, 0, maxPrice))
		}
	}
	return cmp.Or(errs...)
}

func (s *Sale) checkPools() error {
	if len(s.Pools) > maxPools {
		return Invalid("pools has %d entries; the limit is %d", len(s.Pools), maxPools)
	}
	for i, variant := range s.Variants {
		switch _, known := s.Pools[variant.Pool]; {
		case variant.Pool != "" && !known:
			return Invalid("variants[%d].pool %.70q is not one of the sale's pools", i, variant.Pool)
		case variant.Pool == "" && variant.Stock == nil:
			return Invalid("variants[%d].stock is required, unless the variant has a pool", i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		if err := cmp.Or(CheckID("pools: the name", name), checkRange("pools."+name, s.Pools[name], 0, maxStock)); err != nil {
			return err
		}
		// Variants that were meant to share it would each sell their own stock.
		if !slices.ContainsFunc(s.Variants, func(v Variant) bool { return v.Pool == name }) {
			return Invalid("pools.%s limits nothing, since no variant has it as its pool", name)
		}
	}
	return nil
}

// checkPostage also puts the countries in capitals.
func (s *Sale) checkPostage() error {
	if len(s.Postage) == 0 {
		return nil
	}
	if s.PayWithinMS == 0 {
		return Invalid("postage needs a payment step, so pay_within_ms cannot be 0")
	}
	postage := make(map[string]int64, len(s.Postage))
	for _, given := range slices.Sorted(maps.Keys(s.Postage)) {
		country := strings.ToUpper(strings.TrimSpace(given))
		if err := checkCountry("postage: the country", country); err != nil && country != AnyCountry {
			return err
		}
		if _, twice := postage[country]; twice {
			return Invalid("postage names the country %s twice", country)
		}
		postage[country] = s.Postage[given]
		if err := checkRange("postage."+country, postage[country], 0, MaxAmount); err != nil {
			return err
		}
	}
	s.Postage = postage
	return nil
}

// DearestPostage is 0 for a sale that has none.
func (s *Sale) DearestPostage() (most int64) {
	for _, amount := range s.Postage {
		most = max(most, amount)
	}
	return most
}

func (s *Sale) checkTimes() error {
	if s.EndsAt <= s.StartsAt {
		return Invalid("ends_at must be later than starts_at")
	}
	if s.DrawAt != 0 && (s.DrawAt <= s.StartsAt || s.DrawAt >= s.EndsAt) {
		return Invalid("draw_at must lie between starts_at and ends_at")
	}
	if s.DrawBeacon != "" && (s.DrawBeacon != BeaconDrand || s.DrawAt == 0) {
		return Invalid("draw_beacon can only be %s, in a sale that has a draw_at", BeaconDrand)
	}
	return nil
}

// checkClaim refuses the slips that would lock everybody out without a word.
func checkClaim(field, claim string) error {
	name, value, asksForValue := strings.Cut(claim, "=")
	switch {
	case name != strings.TrimSpace(name) || value != strings.TrimSpace(value) || asksForValue && (name == "" || value == ""):
		return Invalid("%s %.70q must be a name, or name=value, with no space around either", field, claim)
	case IsRegisteredClaim(claim):
		return Invalid("%s cannot be %q, which describes the token and not the user", field, claim)
	}
	return CheckLine(field, claim, maxClaimChars)
}

// CheckNewClaim checks the sale's own claim unless it is the stored one, which is empty for a new sale. Decoding cannot
// do that: a stored sale may have a claim that fails the check, and its other fields must stay open to edits.
func (s *Sale) CheckNewClaim(stored string) error {
	if s.RequiresClaim == stored {
		return nil
	}
	return checkClaim("requires_claim", s.RequiresClaim)
}

func (s *Sale) checkEarlyAccess() error {
	switch early := s.EarlyAccess; {
	case early == nil:
		return nil
	case early.Claim == "":
		return Invalid("early_access.claim must not be empty")
	case early.StartsAt >= s.StartsAt:
		return Invalid("early_access.starts_at must be earlier than starts_at")
	}
	return checkClaim("early_access.claim", s.EarlyAccess.Claim)
}

func (s *Sale) checkTags() error {
	if len(s.Tags) > maxTags {
		return Invalid("tags has %d entries; the limit is %d", len(s.Tags), maxTags)
	}
	for i, tag := range s.Tags {
		if err := CheckID(fmt.Sprintf("tags[%d]", i), tag); err != nil {
			return err
		}
		if slices.Contains(s.Tags[:i], tag) {
			return Invalid("tags[%d] %q is used twice", i, tag)
		}
	}
	return nil
}

func (s *Sale) checkPayment() error {
	if _, known := CurrencyDigits(s.Currency); !known {
		return Invalid("currency %.20q is not an ISO 4217 code such as USD or CNY", s.Currency)
	}
	if s.PayWithinMS != 0 && (s.PayWithinMS < 1000 || s.PayWithinMS > maxPayWithinMS) {
		return Invalid("pay_within_ms must be from 1000 to %d (30 days), or 0 for no payment step", int64(maxPayWithinMS))
	}
	return checkURL("pay_url", s.PayURL, false)
}
