package sale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const (
	// probeSale is no sale's id, since none starts with a dash.
	probeSale  = "-probe"
	fixScripts = "Flashgate needs a Redis whose Lua scripts may write to several keys of one slot, and publish to a channel of " +
		"another; on ElastiCache use a cache with nodes and not a serverless one, and on Alibaba Cloud the standard architecture"
)

var accessScript = newScript(lua("access"))

// CheckAccess refuses a Redis, or a user of it, that could sell nothing. It passes over a failure that may go away, and
// the node is then not ready until the same check has passed.
func (h *Health) CheckAccess(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := h.tryAccess(ctx)
	if fixForForbidden(err) == "" {
		subscription := clientIn(h.server.client).Subscribe(ctx, h.server.channel)
		defer subscription.Close()
		_, err = subscription.ReceiveTimeout(ctx, callTimeout)
	}
	if fix := fixForForbidden(err); fix != "" {
		return fmt.Errorf("%w; %s", err, fix)
	}
	return nil
}

func (h *Health) tryAccess(ctx context.Context) error {
	s := h.server
	err := scriptIn(accessScript).Run(ctx, clientIn(s.client), s.keys(probeSale), s.args(probeSale, 0, s.prefix+"probe")...).Err()
	if err == nil {
		h.accessShown.Store(true)
	}
	return err
}

// fixForForbidden is empty unless the error says that this server or this user will never run the scripts. The states
// that pass have codes of their own. Proxies also give ERR for their troubles of the moment, so its words must fit too.
func fixForForbidden(err error) string {
	reply, answered := errors.AsType[redis.Error](err)
	if !answered {
		return ""
	}
	code, text, _ := strings.Cut(strings.ToLower(reply.Error()), " ")
	says := func(phrases ...string) bool {
		return code == "err" && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	}
	switch {
	case code == "noperm", says("user executing the script", "acl failure"):
		return fixACL
	case says("cluster is down"):
		return ""
	case code == "crossslot", says("script", "eval", "unknown command", "not support"):
		return fixScripts
	}
	return ""
}
