package rival

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// With two pipelines in flight, Redis works on one while the other is answered.
	pipelines        = 2
	callsPerPipeline = 256
	queuedCalls      = 1 << 16
)

// call is one purchase on its way through a pipeline.
type call struct {
	order *domain.Order
	reply chan *redis.Cmd
}

func (s *Shop) byPipeline(order *domain.Order) (string, error) {
	c := call{order, make(chan *redis.Cmd, 1)}
	s.calls <- c
	outcome, err := readReply(<-c.reply, order)
	if outcome == soldOut {
		s.sale(order.SaleID).soldOut.Store(true)
	}
	return outcome, err
}

// sendPipelines has no timer: what queues during one round trip is the next pipeline.
func (s *Shop) sendPipelines(ctx context.Context) {
	var calls []call
	for first := range s.calls {
		calls = append(calls[:0], first)
		for more := true; more && len(calls) < callsPerPipeline; {
			select {
			case c, open := <-s.calls:
				if more = open; open {
					calls = append(calls, c)
				}
			default:
				more = false
			}
		}
		pipe, replies := s.redis.Pipeline(), make([]*redis.Cmd, len(calls))
		for i, c := range calls {
			replies[i] = reserve(ctx, pipe, c.order)
		}
		_, _ = pipe.Exec(ctx) // Each reply has its own error.
		for i, c := range calls {
			c.reply <- replies[i]
		}
	}
}
