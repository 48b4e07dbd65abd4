package sale

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
)

// hostedRedis stands in for a hosted server. The real one behind it runs each script as rewrite leaves it.
type hostedRedis struct {
	rewrite atomic.Pointer[func(script string) string]
}

func (l *lab) host(rewrite func(script string) string) *hostedRedis {
	hosted := &hostedRedis{}
	hosted.rewrite.Store(&rewrite)
	l.check(clientIn(l.Streams.server.client).ScriptFlush(l.t.Context()).Err())
	clientIn(l.Streams.server.client).AddHook(hosted)
	return hosted
}

func (*hostedRedis) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*hostedRedis) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *hostedRedis) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if args := cmd.Args(); cmd.Name() == "eval" {
			args[1] = (*h.rewrite.Load())(args[1].(string))
		}
		return next(ctx, cmd)
	}
}

func answering(reply string) func(string) string {
	return func(string) string { return fmt.Sprintf("return redis.error_reply(%q)", reply) }
}

// likeElastiCacheServerless lets a script publish only to a channel with the hash tag of its keys.
func likeElastiCacheServerless(script string) string {
	return `local real = redis
		local redis = { error_reply = real.error_reply, acl_check_cmd = real.acl_check_cmd, call = function(command, first, ...)
			if command == 'PUBLISH' and string.match(first, '{.*}') ~= string.match(KEYS[1], '{.*}') then
				error({ err = 'ERR Script attempted to access keys that do not hash to the same slot' })
			end
			if first then return real.call(command, first, ...) end
			return real.call(command)
		end }
		` + script
}

// likeAlibabasProxy reads a script's text, and refuses one that names a key by a variable.
func likeAlibabasProxy(script string) string {
	if !strings.Contains(script, "redis.call('HGETALL', sale_key)") {
		return script
	}
	return answering("ERR bad lua script for redis cluster, all the keys that the script uses should be passed using the KEYS array")("")
}

func TestTheStartStopsAtARedisThatWouldNotRunTheScripts(t *testing.T) {
	for cause, rewrite := range map[string]func(string) string{
		"same slot":       likeElastiCacheServerless,
		"KEYS array":      likeAlibabasProxy,
		"literal string":  answering("ERR bad lua script for redis cluster, first parameter of redis.call/redis.pcall must be a single literal string"),
		"normal user":     answering("ERR command eval not support for normal user"),
		"unknown command": answering("ERR unknown command 'evalsha'"),
	} {
		t.Run(cause, func(t *testing.T) {
			l := startLab(t)
			l.host(rewrite)
			if err := fmt.Sprint(l.Health.CheckAccess(t.Context())); !strings.Contains(err, cause) || !strings.Contains(err, fixScripts) {
				t.Fatalf("got %s", err)
			}
			l.want(fmt.Sprint(clientIn(l.Streams.server.client).Keys(t.Context(), "*probe*").Val()), "[]")
			if l.buy("ann") == nil {
				t.Fatal("this Redis can sell after all")
			}
		})
	}
}

func TestAFailureThatMayPassOnlyPutsTheCheckOff(t *testing.T) {
	l, ctx := startLab(t), t.Context()
	hosted := l.host(nil)
	for _, reply := range []string{
		"OOM command not allowed when used memory > 'maxmemory'. script: 1f, on @user_script:1.",
		"READONLY You can't write against a read only replica. script: 1f, on @user_script:1.",
		"LOADING Redis is loading the dataset in memory",
		"BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.",
		"ERR Script attempted to access a key while the cluster is down",
		"ERR max number of clients reached",
	} {
		hosted.rewrite.Store(new(answering(reply)))
		l.check(l.Health.CheckAccess(ctx))
	}

	hosted.rewrite.Store(new(likeElastiCacheServerless))
	l.Feed.listening.Store(true)
	if status := l.Health.Health(ctx); status.State != domain.StoreRefusing || !strings.Contains(status.Reason, "same slot") {
		t.Fatalf("got %+v", status)
	}
	hosted.rewrite.Store(new(func(script string) string { return script }))
	l.check(l.Health.Ready(ctx))
}

func TestNoNodeHearsTheProbe(t *testing.T) {
	l, ctx := startLab(t), t.Context()
	subscription := clientIn(l.Streams.server.client).Subscribe(ctx, l.Streams.server.channel)
	defer subscription.Close()
	_, err := subscription.Receive(ctx)
	l.check(err)

	l.check(l.Health.CheckAccess(ctx))
	l.want(fmt.Sprint(l.Health.accessShown.Load()), "true")
	l.check(clientIn(l.Streams.server.client).Publish(ctx, l.Streams.server.channel, "the next message").Err())
	message, err := subscription.ReceiveMessage(ctx)
	l.check(err)
	l.want(message.Payload, "the next message")
}
