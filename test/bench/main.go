//go:build linux

// Command bench measures Flashgate side by side with its rivals. README.md describes the rows.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/flashgate/flashgate/test/bench/report"
	"github.com/flashgate/flashgate/test/bench/rival"
)

// rivalVariable holds a rival.Config in a copy of this program that is to be that rival.
const rivalVariable = "BENCH_RIVAL"

type options struct {
	only, size, out, profiles, binary, against string
	runs, pairs                                int
	flashgateOnly, reportOnly                  bool
}

func main() {
	becomeRival()
	becomeProxy()
	becomeClients()
	var o options
	var names []string
	for _, row := range rows {
		names = append(names, row.name)
	}
	flag.StringVar(&o.only, "only", strings.Join(names, ","), "the `rows` to run")
	flag.IntVar(&o.runs, "runs", 3, "repeats of each row; the slowest get a third as many, unless -only is given")
	flag.IntVar(&o.pairs, "pairs", report.EnoughPairs, "a headline, or a ratio near its target, is run until it has this many pairs")
	flag.StringVar(&o.against, "against", "", "the `commit` to compare with (default: "+latestRelease+")")
	flag.StringVar(&o.size, "size", "full", "full, brief (about a tenth) or tiny")
	flag.StringVar(&o.out, "out", "../../.build/bench", "the `folder` that results are merged into")
	flag.StringVar(&o.profiles, "profile", "", "save Flashgate's CPU and heap profiles in this `folder`")
	flag.StringVar(&o.binary, "binary", "", "the flashgate `program` to run (default: build it)")
	flag.BoolVar(&o.flashgateOnly, "flashgate-only", false, "skip the rivals and the earlier code, and keep their last results")
	flag.BoolVar(&o.reportOnly, "report", false, "run nothing; print and write the whole report again")
	flag.Parse()
	if o.only == strings.Join(names, ",") {
		o.only = ""
	}
	log.SetFlags(log.Ltime)
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; -help lists the flags", flag.Arg(0))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// becomeRival returns only in a process that is not a rival.
func becomeRival() {
	text := os.Getenv(rivalVariable)
	if text == "" {
		return
	}
	var config rival.Config
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		log.Fatal(err)
	}
	log.Fatal(rival.Serve(config))
}

func (o options) chosenRows() ([]row, error) {
	if o.only == "" {
		return rows, nil
	}
	var chosen []row
	for name := range strings.SplitSeq(o.only, ",") {
		at := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no row %q; -help lists them", name)
		}
		chosen = append(chosen, rows[at])
	}
	return chosen, nil
}

// run goes on after a row has failed, and leaves that row out of the results.
func run(ctx context.Context, o options, stdout io.Writer) error {
	chosen, err := o.chosenRows()
	if err != nil {
		return err
	}
	if _, known := sizes[o.size]; !known || o.runs < 1 {
		return errors.New("-size must be full, brief or tiny, and -runs 1 or more")
	}
	results, err := report.Load(o.out)
	if err != nil {
		return err
	}
	if o.reportOnly {
		fmt.Fprint(stdout, results.Markdown())
		return results.Save(o.out)
	}
	l, err := newLab(ctx, o)
	if err != nil {
		return err
	}
	defer l.close()

	var failures []error
	shown := report.Results{}
	for _, row := range chosen {
		measured, err := l.measure(ctx, row)
		if ctx.Err() != nil {
			return errors.New("interrupted; the finished rows are saved")
		}
		if err != nil {
			log.Print(err)
			failures = append(failures, err)
			delete(results, row.name)
		} else {
			results.Merge(row.name, measured)
			shown[row.name] = results[row.name]
		}
		if err := results.Save(o.out); err != nil {
			return err
		}
	}
	fmt.Fprint(stdout, shown.Markdown())
	log.Printf("results.md, results.json and chart.svg are in %s", o.out)
	return errors.Join(failures...)
}
