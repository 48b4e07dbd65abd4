package sale

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

var budgetScript = redis.NewScript(lua("budget"))

// Budgets spaces the calls of all nodes to each payment provider.
type Budgets struct{ server *server }

// TakeCalls books calls that use up cost of the provider's time, and says how long to wait before making them.
// If that would be longer than patience it books nothing, and the wait is negative.
func (b *Budgets) TakeCalls(ctx context.Context, provider string, cost, patience time.Duration) (wait time.Duration, err error) {
	return b.run(ctx, provider, "take", cost, patience)
}

// SlowCalls stops the calls to a provider for the pause, and spaces them wider for a while after it.
func (b *Budgets) SlowCalls(ctx context.Context, provider string, pause time.Duration) error {
	_, err := b.run(ctx, provider, "slow", 0, pause)
	return err
}

func (b *Budgets) run(ctx context.Context, provider, action string, cost, limit time.Duration) (time.Duration, error) {
	keys := []string{b.server.prefix + "budget:" + provider}
	micros, err := budgetScript.Run(ctx, clientIn(b.server.client), keys, action, cost.Microseconds(), limit.Microseconds()).Int64()
	return time.Duration(micros) * time.Microsecond, b.server.checked(err)
}
