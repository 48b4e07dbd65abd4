package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/crowd"
)

const (
	defaultDuration = 10 * time.Second
	maxDuration     = 24 * time.Hour
	// maxPurchases bounds the client's memory, the rows left in the database, and the audit.
	maxPurchases = 5_000_000
	// A node closes a connection that sends faster.
	maxRatePerBuyer = 100
	// A draw leaves this long for its last entries to arrive.
	entryMargin   = 2 * time.Second
	entryPerBuyer = 500 * time.Microsecond
)

// Options are what the operator chooses.
type Options struct {
	URLs     []string      `name:"url" placeholder:"URL" default:"http://127.0.0.1:8080" help:"A node's buyers' listener, or a proxy before it. Repeat it to spread the buyers (default ${default})."`
	Buyers   int           `default:"1000" help:"How many buyers connect, sign in and watch."`
	Stock    int           `placeholder:"N" help:"Units on sale (default: a tenth of the buyers; with --rate and no --draw, one for every purchase)."`
	Rate     float64       `placeholder:"N" help:"Purchases a second, in place of one rush in which every buyer buys at once."`
	Duration time.Duration `placeholder:"10s" help:"How long --rate goes on (default 10s), or how long a rush has to enter the --draw (default 2s, and 1s more for each 2,000 buyers)."`
	Draw     bool          `help:"Make the purchases entries in a draw, and time how soon winners and losers are told."`
	Pay      bool          `help:"Go on to report every winner as paid, as your own checkout would. No money moves."`
	Fulfil   bool          `help:"Go on from --pay to fulfil every order, as your warehouse would."`
	Timeout  time.Duration `default:"30s" help:"How long to wait for answers and confirmations after the last purchase, for the draw, and for each payment and fulfilment."`
	Sources  []netip.Addr  `name:"source" placeholder:"IP" help:"A local address to connect from. Repeat it when one has too few ports."`
}

func (o *Options) purchases() int {
	if o.Rate > 0 {
		return int(math.Ceil(o.Rate * o.Duration.Seconds()))
	}
	return o.Buyers
}

// entryTime runs from the opening to the draw.
func (o *Options) entryTime() time.Duration {
	if o.Rate > 0 {
		return o.Duration + entryMargin
	}
	return cmp.Or(o.Duration, entryMargin+time.Duration(o.Buyers)*entryPerBuyer)
}

// prepare checks the options, fills in their defaults, and returns the nodes' WebSocket addresses.
func (o *Options) prepare() (sockets []string, err error) {
	if o.Rate > 0 {
		o.Duration = cmp.Or(o.Duration, defaultDuration)
	}
	o.Pay = o.Pay || o.Fulfil
	switch {
	case len(o.URLs) == 0:
		return nil, errors.New("--url is required")
	case o.Buyers < 1 || o.Buyers > maxPurchases:
		return nil, fmt.Errorf("--buyers must be from 1 to %d", maxPurchases)
	case o.Stock < 0 || o.Stock > maxPurchases:
		return nil, fmt.Errorf("--stock must be from 1 to %d", maxPurchases)
	case o.Rate < 0 || math.IsNaN(o.Rate):
		return nil, errors.New("--rate must be above 0")
	case o.Rate == 0 && o.Duration != 0 && !o.Draw:
		return nil, errors.New("--duration needs --rate or --draw: a rush has no duration")
	case o.Duration < 0 || o.Duration > maxDuration, o.Timeout <= 0 || o.Timeout > maxDuration:
		return nil, errors.New("--duration and --timeout must be above 0 and at most 24h")
	case o.Rate*o.Duration.Seconds() > maxPurchases:
		return nil, fmt.Errorf("--rate times --duration must be at most %d purchases", maxPurchases)
	case o.Rate > maxRatePerBuyer*float64(o.Buyers):
		return nil, fmt.Errorf("--rate %g needs --buyers %.0f or more: a connection may send %d frames a second",
			o.Rate, math.Ceil(o.Rate/maxRatePerBuyer), maxRatePerBuyer)
	case o.Draw && o.purchases() > o.Buyers:
		return nil, fmt.Errorf("--draw at that --rate and --duration needs --buyers %d or more: each buyer enters once", o.purchases())
	}
	if o.Rate > 0 && !o.Draw {
		o.Stock = cmp.Or(o.Stock, o.purchases())
	}
	o.Stock = cmp.Or(o.Stock, max(1, o.Buyers/10))
	for _, address := range o.URLs {
		socket, err := socketURL(address)
		if err != nil {
			return nil, err
		}
		sockets = append(sockets, socket)
	}
	return sockets, crowd.CheckFiles(o.Buyers)
}

func socketURL(address string) (string, error) {
	schemes := map[string]string{"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || schemes[parsed.Scheme] == "" || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		// The address is not quoted, because it may hold a password.
		return "", errors.New("--url must look like http://127.0.0.1:8080 or https://sale.shop.example, with no user and no query")
	}
	parsed.Scheme = schemes[parsed.Scheme]
	parsed.Path = strings.TrimSuffix(strings.TrimRight(parsed.Path, "/"), "/v1/ws") + "/v1/ws"
	return parsed.String(), nil
}
