//go:build unix

package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flashgate/flashgate/test/drill/checker"
	"github.com/flashgate/flashgate/test/testenv"
)

// product is the binary, built once and without the race detector.
var product string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flashgate-drill-")
	if err == nil {
		product, err = build(context.Background(), dir, nil)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// shortRound is all that -short injects.
const shortRound = "kill-lease-holder redis-old-snapshot postgres-crash hall"

var inTime = []string{"last-moment payments that paid"}

// The rounds mostly wait for time-outs, so they all run at once, whatever the number of cores.
var testRounds = []struct {
	name   string
	setup  setup
	faults string
	// evidence is what the checker must have seen in this round, beyond what it sees in all.
	evidence []string
}{
	{"nodes", single, "kill-lease-holder freeze-lease-holder redis-swallow pubsub-swallow redis-cut redis-lose-reply postgres-lose-commit last-moment-no-redis raffle", inTime},
	{"redis", single, "redis-flush redis-flush-in-refill redis-restart-empty redis-flush-large redis-old-snapshot redis-lose-stream postgres-cut postgres-failover last-moment-far-redis", inTime},
	{"sentinel", sentinel, "sentinel-failover freeze-in-transaction postgres-swallow postgres-crash redis-full withdraw-variant kill-in-erasure last-moment-far-postgres", inTime},
	{"cluster", cluster, "cluster-lose-master kill-in-draw kill-node redis-flush-scripts pubsub-cut rolling-restart sale-freeze provider-refusal block-user last-moment-no-postgres", inTime},
	{"provider", single, "provider-outage provider-rate-limit provider-lose-answers sale-freeze-flush kill-in-sale-pages hall outdate-memory", []string{
		"waits for a page given back", "pages closed before their units went back", "provider's payments sent back", "orders thawed",
	}},
	{"money", single, "provider-no-notices provider-refund provider-refund-fails provider-dispute warehouse-backlog kill-in-webhook-retry postgres-crash-async last-moment-no-stores", []string{
		"at the provider: refund", "at the provider: dispute won", "provider's payments charged back",
		"parcels", "orders fulfilled in a batch", "orders refunded and never shipped", "parcels that came back", "last-moment payments owed back",
	}},
}

func TestPromisesHoldThroughEveryFault(t *testing.T) {
	t.Parallel()
	seed := rand.Uint64N(1e9)
	t.Logf("seed %d", seed)
	var rounds sync.WaitGroup
	var played []string
	for i, round := range testRounds {
		played = append(played, strings.Fields(round.faults)...)
		if testing.Short() && i > 0 {
			continue
		}
		if testing.Short() {
			round.faults, round.evidence = shortRound, nil
		}
		chosen, err := faultsNamed(strings.Fields(round.faults)...)
		if err != nil {
			t.Error(err)
		}
		rounds.Go(func() {
			t.Run(round.name, func(t *testing.T) {
				o := options{binary: product, logDir: t.TempDir(), buyers: 8, crowdSlowdown: 3, largeOrders: 100, patience: 90 * time.Second, logf: t.Logf}
				// Webhooks in every round are too much for two cores. The warehouse still takes its batches in the others.
				p := plan{number: i + 1, seed: seed, setup: round.setup, faults: chosen, noWebhooks: round.name != "money"}
				result := p.play(t.Context(), o)
				if err := result.failure(); err != nil {
					t.Fatalf("%v\n%s", err, nodeLogs(o.logDir))
				}
				for _, evidence := range append([]string{
					"confirmed", "paid", "missed", "cancelled", "screens", "places in line", "versions told",
					"refusals sold_out", "refusals limit_reached", "refusals not_started", "refusals paused", "refusals ended", "refusals not_eligible",
					"strangers who got a returned unit", "keys repeated after a sell-out",
				}, round.evidence...) {
					if result.Counts[evidence] == 0 {
						t.Errorf("the checker saw no %q in %v", evidence, result.Counts)
					}
				}
			})
		})
	}
	rounds.Wait()
	for _, f := range faults {
		if !slices.Contains(played, f.name) {
			t.Errorf("no round has %s", f.name)
		}
	}
}

func nodeLogs(dir string) (all string) {
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*.log"))
	for _, file := range files {
		text, _ := os.ReadFile(file)
		all += filepath.Base(file) + ":\n" + string(text)
	}
	return all
}

func TestSellsOverTLSWithPasswords(t *testing.T) {
	t.Parallel()
	access, err := testenv.NewAccess(t.TempDir(), "p@ss/word:1")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []setup{single, sentinel, cluster} {
		t.Run(string(kind), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			r := &rig{}
			defer r.close()
			if err := r.start(ctx, rigConfig{binary: product, logDir: t.TempDir(), setup: kind, access: access, nodes: 1}); err != nil {
				t.Fatal(err)
			}
			if err := r.openSale(ctx, checker.Sale{ID: "one", Stock: 1}, true); err != nil {
				t.Fatal(err)
			}
			if order, err := r.buyUntilStored(ctx, nil, oneUnit("one", "ann")); order.Status != "confirmed" {
				t.Fatalf("Ann got %v, %v", order, err)
			}
			if order, err := r.buyUntilStored(ctx, nil, oneUnit("one", "bo")); codeOf(err) != "sold_out" {
				t.Fatalf("Bo got %v, %v", order, err)
			}

			wrong := exec.CommandContext(ctx, product, "serve", "--redis-url", strings.Replace(r.redis.URL, "word", "secret", 1))
			wrong.Env = r.nodes[0].env
			output, _ := wrong.CombinedOutput()
			if text := string(output); !strings.Contains(text, "Redis refuses this node") || strings.Contains(text, "secret") {
				t.Errorf("with a wrong password the node said:\n%s", text)
			}
		})
	}
}

func TestMutantsStillApply(t *testing.T) {
	root, err := moduleRoot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	files, err := readSource(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range mutants {
		if _, err := files.patched(m.patches); err != nil {
			t.Errorf("without %s: %v", m.without, err)
		}
		if _, err := faultsNamed(m.fault); err != nil {
			t.Errorf("without %s: %v", m.without, err)
		}
	}
}

func TestAPatchNeedsExactlyOnePlace(t *testing.T) {
	files := source{"a/a.go": "package a\none both twice twice", "b/b.lua": "both"}
	for _, old := range []string{"nowhere", "both", "twice"} {
		if _, err := files.patched([]patch{{old: old}}); err == nil {
			t.Errorf("a patch of %q was taken", old)
		}
	}
	changed, err := files.patched([]patch{{old: "one", new: "1", helper: "more"}})
	if want := (source{"a/a.go": "package a\n1 both twice twice", "a/mutant0.go": "package a\nmore"}); !maps.Equal(changed, want) {
		t.Errorf("got %q, %v", changed, err)
	}
}

func TestSeedDecidesTheFaults(t *testing.T) {
	describe := func(seed uint64) (names []string) {
		for _, p := range deal(seed, faults, 2*len(faults), 8) {
			for _, f := range p.faults {
				if f.needs != "" && f.needs != p.setup {
					t.Errorf("%s was dealt to a %s round", f.name, p.setup)
				}
				names = append(names, f.name)
			}
		}
		return names
	}
	first := describe(1)
	if !slices.Equal(first, describe(1)) || slices.Equal(first, describe(2)) {
		t.Error("the order of faults does not follow the seed")
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(first))); len(first) != 2*len(faults) || len(distinct) != len(faults) {
		t.Errorf("dealt %v", first)
	}
}

func TestDrillSharesNoCodeWithTheProduct(t *testing.T) {
	// The provider's stand-in is left out: it imports the product for the types of its settings.
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .Imports " "}}`, ".", "./checker", "../testenv").Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list gave %q, %v", output, err)
	}
	for path := range strings.FieldsSeq(string(output)) {
		if _, ours, _ := strings.Cut(path, "/flashgate/"); !slices.Contains([]string{"", "test/beacontest", "test/drill/checker", "test/paymenttest", "test/testenv"}, ours) {
			t.Errorf("the drill imports %s", path)
		}
	}
}
