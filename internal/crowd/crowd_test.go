package crowd

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

var plan = Plan{Sales: []string{"s"}, Patience: time.Minute}

// scripted connects one buyer to a server that answers purchase n with script[n-1], N standing for n.
func scripted(t *testing.T, script ...[]string) *Crowd {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer ws.Close()
		for i, frames := range script {
			if _, _, err := ws.ReadMessage(); err != nil {
				return
			}
			for _, frame := range frames {
				_ = ws.WriteMessage(websocket.TextMessage, []byte(strings.ReplaceAll(frame, "N", fmt.Sprint(i+1))))
			}
		}
		// The next purchase loses its connection.
		_, _, _ = ws.ReadMessage()
	}))
	t.Cleanup(server.Close)
	c := New(Config{URLs: []string{"ws" + strings.TrimPrefix(server.URL, "http")}, Size: 1})
	t.Cleanup(c.Close)
	if err := c.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

const (
	reserved    = `{"order":{"id":"01J","key":"nN","status":"reserved"},"type":"ok","id":"#N"}`
	confirmed   = `{"type":"order","order":{"id":"01J","key":"nN","status":"confirmed"}}`
	soldOut     = `{"type":"error","id":"#N","code":"sold_out"}`
	unavailable = `{"type":"error","id":"#N","code":"unavailable"}`
)

func TestEachPurchaseCountsOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	c := scripted(t,
		[]string{reserved, confirmed, confirmed}, []string{confirmed, reserved}, []string{soldOut},
		[]string{unavailable, confirmed}, []string{unavailable}, []string{reserved})
	tally := c.Steady(t.Context(), plan, 1000, 7)

	got := fmt.Sprint(tally.Sent, tally.Answered, tally.Confirmed, tally.Unanswered, tally.Unsettled, tally.Unknown, tally.Outcomes)
	if want := "7 6 3 1 1 3 map[reserved:3 sold_out:1 unavailable:2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if dropped, _ := c.Dropped(); dropped != 1 {
		t.Errorf("%d dropped", dropped)
	}
}

func TestLatencyRunsFromTheIntendedTime(t *testing.T) {
	t.Parallel()
	c := scripted(t, []string{soldOut})
	tally := c.run(t.Context(), plan, 0, func(_ context.Context, p *play) { c.buy(p, 0, -time.Minute) })
	if got := tally.Answer.Percentile(50); got < time.Minute {
		t.Errorf("a purchase sent a minute late took %v", got)
	}
}

func TestSustainStopsAtItsCount(t *testing.T) {
	t.Parallel()
	c := scripted(t, []string{reserved, confirmed}, []string{soldOut}, []string{confirmed, reserved})
	if tally := c.Sustain(t.Context(), plan, 1, time.Minute, 3); tally.Sent != 3 || tally.Answered != 3 || tally.Confirmed != 2 {
		t.Errorf("%+v", tally)
	}
}

func TestSilentNodeEndsAfterPatience(t *testing.T) {
	t.Parallel()
	if tally := scripted(t, nil).Rush(t.Context(), Plan{Sales: plan.Sales, Patience: 20 * time.Millisecond}); tally.Unanswered != 1 {
		t.Errorf("%+v", tally)
	}
}

func TestTimelineKeepsItsCountsAsItGrows(t *testing.T) {
	line := Timeline{Step: time.Millisecond}
	for ms := range 1000 {
		line.at(time.Duration(ms)*time.Millisecond).Answered++
	}
	for i, slice := range line.Slices {
		if line.Step != 8*time.Millisecond || slice.Answered != 8 {
			t.Fatalf("slice %d of %v has %d", i, line.Step, slice.Answered)
		}
	}
}

func TestSystemLimitsAreNamed(t *testing.T) {
	for want, err := range map[string]error{
		"out of open files":  os.NewSyscallError("socket", syscall.EMFILE),
		"out of local ports": os.NewSyscallError("connect", syscall.EADDRNOTAVAIL),
		"a source address":   os.NewSyscallError("bind", syscall.EADDRNOTAVAIL),
	} {
		if got := explain(&net.OpError{Op: "dial", Err: err}); !strings.Contains(got.Error(), want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}

func TestFreshestStateSetsTheCountdown(t *testing.T) {
	t.Parallel()
	c := New(Config{})
	for _, state := range []string{
		`{"sale_version":1,"phase":"upcoming","now":"2001-01-01T12:00:00.000Z","countdown_ms":3600000}`,
		`{"sale_version":1,"phase":"upcoming","now":"2001-01-01T12:10:00.000Z","countdown_ms":3000000}`,
		// The start has moved to 12:11, and this state took five minutes to arrive.
		`{"sale_version":2,"phase":"upcoming","now":"2001-01-01T12:05:00.000Z","countdown_ms":360000}`,
	} {
		c.clock.hear([]byte(state))
	}
	opening, err := c.Opening(t.Context(), 2)
	if left := time.Until(opening); err != nil || left > time.Minute || left < 50*time.Second {
		t.Errorf("the sale opens in %v, want a minute: %v", left, err)
	}
}
