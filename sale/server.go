package sale

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/telemetry"
)

// callTimeout bounds every call to Redis, its retries included.
const callTimeout = 2 * time.Second

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	reserveScript   = newScript(classesInLua(), lua("count"), lua("reserve"))
	applyScript     = newScript(classesInLua(), lua("count"), lua("apply"))
	readScript      = newScript(lua("read"))
	strangersScript = newScript(lua("strangers"))
	tickScript      = newScript(lua("tick"))
	pollScript      = newScript(lua("poll"))
	fenceScript     = newScript(lua("fence"))
	startScript     = newScript(lua("start"))
)

func lua(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func newScript(parts ...string) boxedScript {
	return boxedScript{redis.NewScript(lua("prelude") + strings.Join(parts, ""))}
}

// server names an installation's keys, runs the scripts on them, and tells an outage from a bug.
type server struct {
	client  boxedClient
	prefix  string
	channel string
	outage  *telemetry.Outage
	// writes is an outage that only the health probe ends, since reads succeed all through it.
	writes *telemetry.Outage
}

func newServer(client boxedClient, installation string, log *slog.Logger) *server {
	prefix := "flashgate:" + installation + ":"
	return &server{client: client, prefix: prefix, channel: prefix + "live", outage: telemetry.NewOutage(log, "Redis"), writes: telemetry.NewOutage(log, "writing to Redis")}
}

func (s *server) key(saleID, name string) string { return s.prefix + "{" + saleID + "}:" + name }

// keys are the KEYS of every script.
func (s *server) keys(saleID string) []string {
	return []string{
		s.key(saleID, "sale"), s.key(saleID, "buyers"), s.key(saleID, "stream"),
		s.key(saleID, "line"), s.key(saleID, "definition"), s.key(saleID, "people"),
	}
}

// args starts a script's ARGV, with room for more.
func (s *server) args(saleID string, room int, first ...any) []any {
	return append(append(make([]any, 0, 2+len(first)+room), saleID, s.channel), first...)
}

// run calls a script. After an error the script may have run. In a pipeline it would not recover from NOSCRIPT.
func (s *server) run(ctx context.Context, script boxedScript, saleID string, args []any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := scriptIn(script).Run(ctx, clientIn(s.client), s.keys(saleID), args...).StringSlice()
	if isBug(err) {
		err = fmt.Errorf("sale %s: %w", saleID, err)
	}
	return reply, s.checked(err)
}

type outcome struct {
	reply []string
	err   error
}

// runEach calls a script that only reads, for each of the sales, in one round trip.
func (s *server) runEach(ctx context.Context, script boxedScript, saleIDs []string, args ...any) []outcome {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pipe, calls := clientIn(s.client).Pipeline(), make([]*redis.Cmd, len(saleIDs))
	for i, saleID := range saleIDs {
		calls[i] = scriptIn(script).EvalSha(ctx, pipe, s.keys(saleID), s.args(saleID, 0, args...)...)
	}
	_, _ = pipe.Exec(ctx) // Each call has its own error.
	outcomes := make([]outcome, len(saleIDs))
	for i, call := range calls {
		if outcomes[i].reply, outcomes[i].err = call.StringSlice(); outcomes[i].err != nil {
			// This loads the script if it is missing, and otherwise fails in the usual way.
			outcomes[i].reply, outcomes[i].err = s.run(ctx, script, saleIDs[i], s.args(saleIDs[i], 0, args...))
		}
	}
	return outcomes
}

// checked logs a failure once, and turns it into what a buyer is told.
func (s *server) checked(err error) error {
	if isBug(err) {
		s.outage.Bug(err)
		return domain.Bug(err)
	}
	if fix := fixForRefusal(err); fix != "" {
		s.writes.Observe(fmt.Errorf("%w (%s)", err, fix))
		return domain.TryAgain("Redis is not taking writes; repeat the request", err)
	}
	s.outage.Observe(err)
	if redis.HasErrorPrefix(err, "NEWERFORMAT") {
		return domain.TryAgain("this node is too old for the sale; repeat the request", err)
	}
	if err != nil {
		return domain.TryAgain("Redis is not answering; repeat the request", err)
	}
	return nil
}

// isBug is true for a key of the wrong type, and for an error that a script raised. The states of a server that pass,
// such as loading, full or read-only, have codes of their own and do not begin with ERR.
func isBug(err error) bool {
	reply, answered := errors.AsType[redis.Error](err)
	if !answered {
		return false
	}
	code, text, _ := strings.Cut(reply.Error(), " ")
	return code == "WRONGTYPE" || code == "ERR" && strings.Contains(text, "script")
}

func newNonce() string { return rand.Text()[:16] }
