//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/flashgate/flashgate/test/bench/report"
)

func TestMain(m *testing.M) {
	becomeRival()
	becomeProxy()
	becomeClients()
	m.Run()
}

func TestEveryRowRunsAndFillsTheReport(t *testing.T) {
	t.Parallel()
	built := lab{options: options{binary: filepath.Join(t.TempDir(), "flashgate")}}
	if err := catch(func() { built.build(t.Context()) }); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, row := range rows {
		names = append(names, row.name)
	}
	// At this size a row mostly waits, so three labs share the rows.
	second, third := slices.Index(names, "sales"), slices.Index(names, "strangers")
	var labs errgroup.Group
	var folders []string
	for _, share := range [][]string{names[:second], names[second:third], names[third:]} {
		o := options{only: strings.Join(share, ","), size: "tiny", runs: 1, out: t.TempDir(), binary: built.binary}
		folders = append(folders, o.out)
		labs.Go(func() error { return run(t.Context(), o, io.Discard) })
	}
	if err := labs.Wait(); err != nil {
		t.Fatal(err)
	}
	results := report.Results{}
	for _, folder := range folders {
		maps.Copy(results, must(report.Load(folder)))
	}
	if missing := results.Missing(); len(missing) > 0 {
		t.Errorf("the tables ask for figures that no row measures: %v", missing)
	}
	if text := results.Markdown(); !strings.Contains(text, "at the tiny size") {
		t.Errorf("the report does not warn of its size:\n%s", text)
	}
}

func TestTrials(t *testing.T) {
	t.Parallel()
	l, err := newLab(t.Context(), options{size: "tiny", profiles: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer l.close()
	try := func(run func(*trial)) error {
		_, err := l.try(t.Context(), "row", contender{name: report.Flashgate, run: run}, 1)
		return err
	}

	t.Run("save whole profiles", func(t *testing.T) {
		if err := try(on(flashgate, rush)); err != nil {
			t.Fatal(err)
		}
		for name, word := range map[string]string{"row-1.cpu.pprof": "nanoseconds", "row-1.heap.pprof": "inuse_space"} {
			profile := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join(l.profiles, name))))))))
			if !bytes.Contains(profile, []byte(word)) {
				t.Errorf("%s has no %s", name, word)
			}
		}
	})
	t.Run("fail on cheap refusals", func(t *testing.T) {
		err := try(func(t *trial) {
			t.userRate, t.userBurst, t.loserWindow = 0.001, 1, 2*t.losers
			sustainSoldOut(t, flashgate(t))
		})
		if err == nil || !strings.Contains(err.Error(), "rate_limited") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("run the earlier code although the present format is newer", func(t *testing.T) {
		err := try(func(t *trial) {
			t.profileName = ""
			t.exec("UPDATE flashgate_installation SET format = format + 1")
			singlePayments(t, earlierNode(t))
		})
		if err != nil {
			t.Error(err)
		}
	})
	t.Run("go on in pairs where a ratio is near its target", func(t *testing.T) {
		var turns []string
		scoring := func(name string, rate float64) contender {
			return contender{name: name, run: func(t *trial) {
				turns = append(turns, name[:2])
				t.record("per_s", rate)
			}}
		}
		l.runs, l.pairs = 1, 3
		must(l.measure(t.Context(), row{"checkout", []contender{scoring(report.Flashgate, 100), scoring(report.Earlier, 100), scoring(report.Echo, 50)}}))
		if got := strings.Join(turns, " "); got != "Fl ea ec ea Fl Fl ea" {
			t.Errorf("the turns were %s", got)
		}
	})
	t.Run("fail on addresses that were not stored", func(t *testing.T) {
		err := try(func(t *trial) {
			t.profileName = ""
			t.exec(`CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS
				$$BEGIN NEW.shipping = replace(NEW.shipping, 'London', 'Paris'); RETURN NEW; END$$;
				CREATE TRIGGER lose BEFORE INSERT ON flashgate_addresses FOR EACH ROW EXECUTE FUNCTION lose()`)
			checkout(t, flashgate(t))
		})
		if err == nil || !strings.Contains(err.Error(), "orders have their address") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("fail on orders that were not stored", func(t *testing.T) {
		err := try(func(t *trial) {
			t.profileName = ""
			t.exec(`CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NULL; END$$;
				CREATE TRIGGER lose BEFORE INSERT ON flashgate_orders FOR EACH ROW EXECUTE FUNCTION lose()`)
			rush(t, tuned(t))
		})
		if err == nil || !strings.Contains(err.Error(), "has 0 confirmed orders") {
			t.Errorf("got %v", err)
		}
	})
}
