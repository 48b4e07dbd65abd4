//go:build unix

// Command drill breaks real nodes and stores in the middle of sales, and checks that the promises hold.
// README.md describes it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"
)

const defaultPatience = 45 * time.Second

// The driver would log every failed dial to a server that the drill has killed.
func init() { logging.Disable() }

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal("FAILED: ", err)
	}
}

func run(ctx context.Context) (err error) {
	o := options{logf: log.Printf}
	seed := flag.Uint64("seed", rand.Uint64N(1e9), "decides the faults, their order and the crowd's choices; random if not given")
	count := flag.Int("faults", 0, "how many faults to inject (default: each once)")
	only := flag.String("only", "", "the faults to choose from, with commas between (default: all)")
	parallel := flag.Int("parallel", 1, "rounds that run at once")
	perRound := flag.Int("round", 8, "the most faults in one round")
	noWebhooks := flag.Bool("no-webhooks", false, "send no webhooks, which halves a round's CPU; the warehouse still takes its batches")
	withMutants := flag.Bool("mutants", false, "take safeguards out of the product, and expect the checker to fail")
	flag.IntVar(&o.buyers, "buyers", 30, "buyers in each round, from 5 to 1000")
	flag.IntVar(&o.crowdSlowdown, "slowdown", 1, "divides the rate of the crowd's requests, so that more rounds fit on the cores")
	flag.IntVar(&o.largeOrders, "large", 100_000, "orders in the large sale; 0 leaves its round out")
	flag.DurationVar(&o.patience, "patience", 0, "the longest wait for a fault, a recovery or a clean check (default: 45s, and 25s with -mutants)")
	flag.BoolVar(&o.keepLogs, "keep-logs", false, "keep the nodes' logs of rounds that pass, too")
	flag.Parse()
	if flag.NArg() > 0 || *count < 0 || min(*parallel, *perRound, o.crowdSlowdown) < 1 || o.buyers < 5 || o.buyers > 1000 || o.largeOrders < 0 || o.patience < 0 {
		flag.Usage()
		return errors.New("an argument is out of range")
	}
	deck := faults
	if *only != "" {
		if deck, err = faultsNamed(strings.Split(*only, ",")...); err != nil {
			return err
		}
	}
	if o.logDir, err = os.MkdirTemp("", "flashgate-drill-"); err != nil {
		return err
	}
	// It stays if a round has left its logs.
	defer os.Remove(o.logDir)

	log.Printf("seed %d; the nodes log to %s", *seed, o.logDir)
	if *withMutants {
		return huntMutants(ctx, o, *seed, deck, *parallel)
	}
	o.patience = cmp.Or(o.patience, defaultPatience)
	if o.binary, err = build(ctx, o.logDir, nil); err != nil {
		return err
	}
	defer os.Remove(o.binary)
	plans := deal(*seed, deck, cmp.Or(*count, len(deck)), *perRound)
	for i := range plans {
		plans[i].noWebhooks = *noWebhooks
	}
	outcomes := playAll(ctx, plans, o, *parallel)
	if *only == "" && o.largeOrders > 0 {
		// By itself and without webhooks, since its figure is a matter of CPU.
		large := plan{number: len(plans) + 1, seed: *seed, setup: single, faults: []fault{largeFault}, noWebhooks: true}
		outcomes = append(outcomes, playAll(ctx, []plan{large}, o, 1)...)
	}
	if failed := summarize(outcomes); failed > 0 {
		return fmt.Errorf("%d of %d rounds with seed %d; the nodes' logs are in %s", failed, len(outcomes), *seed, o.logDir)
	}
	log.Printf("PASSED: %d rounds with seed %d", len(outcomes), *seed)
	return nil
}

// deal shuffles the deck as often as it takes, so that all faults come equally often, and fills rounds with them.
func deal(seed uint64, deck []fault, count, perRound int) (plans []plan) {
	random := rand.New(rand.NewPCG(seed, 0))
	filling := map[setup]int{}
	var order []int
	for i := range count {
		if i%len(deck) == 0 {
			order = random.Perm(len(deck))
		}
		f := deck[order[i%len(deck)]]
		where := cmp.Or(f.needs, pick(random, []setup{single, single, sentinel, cluster}))
		if at, found := filling[where]; !found || len(plans[at].faults) == perRound {
			filling[where] = len(plans)
			plans = append(plans, plan{number: len(plans) + 1, seed: seed, setup: where})
		}
		plans[filling[where]].faults = append(plans[filling[where]].faults, f)
	}
	return plans
}

func playAll(ctx context.Context, plans []plan, o options, parallel int) []outcome {
	outcomes := make([]outcome, len(plans))
	var rounds errgroup.Group
	rounds.SetLimit(parallel)
	for i, p := range plans {
		rounds.Go(func() error {
			if outcomes[i].err = ctx.Err(); outcomes[i].err == nil {
				outcomes[i] = p.play(ctx, o)
			}
			if err := outcomes[i].failure(); err != nil {
				o.logf("round %d (%s): FAILED:\n%v", p.number, p.setup, err)
			} else {
				o.logf("round %d (%s): passed", p.number, p.setup)
			}
			return nil
		})
	}
	_ = rounds.Wait()
	return outcomes
}

func summarize(outcomes []outcome) (failed int) {
	injected, checked, figures := map[string]int{}, map[string]int{}, map[figure][]time.Duration{}
	for _, o := range outcomes {
		if o.failure() != nil {
			failed++
		}
		for _, name := range o.injected {
			injected[name]++
			injected["(all)"]++
		}
		for name, count := range o.Counts {
			checked[name] += count
		}
		for f, times := range o.figures {
			figures[f] = append(figures[f], times...)
		}
	}
	printCounts("Faults that took effect", injected)
	printCounts("Checked", checked)
	fmt.Println("\nFigures")
	for _, f := range []figure{afterDeath, afterFreeze, afterFailover, afterPromotion, afterLoss, afterPayBy} {
		if times := slices.Sorted(slices.Values(figures[f])); len(times) > 0 {
			fmt.Printf("  %s: median %.1f s, worst %.1f s of %d", f.name, times[len(times)/2].Seconds(), times[len(times)-1].Seconds(), len(times))
			if f.aim > 0 {
				fmt.Printf(" (aim: %.0f s)", f.aim.Seconds())
			}
			fmt.Println()
		}
	}
	return failed
}

func printCounts(title string, counts map[string]int) {
	fmt.Println("\n" + title)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%8d  %s\n", counts[name], name)
	}
}
