package sale

import (
	"context"

	"github.com/flashgate/flashgate/internal/domain"
)

// Notes is a set of texts that all nodes share.
type Notes struct {
	server *server
	key    string
}

// Add refuses if there are limit notes already.
func (n *Notes) Add(ctx context.Context, notes []string, limit int64) error {
	count, err := clientIn(n.server.client).SCard(ctx, n.key).Result()
	if err == nil && count >= limit {
		return domain.TryAgain("too many payments wait to be recorded", nil)
	}
	if err == nil {
		err = clientIn(n.server.client).SAdd(ctx, n.key, notes).Err()
	}
	return n.server.checked(err)
}

// Remove undoes Add.
func (n *Notes) Remove(ctx context.Context, notes []string) error {
	return n.server.checked(clientIn(n.server.client).SRem(ctx, n.key, notes).Err())
}

// List lists the notes of all nodes.
func (n *Notes) List(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	notes, err := clientIn(n.server.client).SMembers(ctx, n.key).Result()
	return notes, n.server.checked(err)
}
