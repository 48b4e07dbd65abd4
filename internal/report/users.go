package report

import (
	"fmt"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"
)

// A small sketch is exact but slow to add to, and a full one takes 64 KiB. So a node lists the first hashes of a
// tally, and only a crowd gets a full sketch. Its standard error is 0.4%.
const maxListedUsers = 1024

// users is the distinct users of one tally.
type users struct {
	listed []uint64
	sketch *hyperloglog.Sketch
}

// User is the hash of a user's id.
type User uint64

// UserOf must be the same on all nodes and in all releases.
func UserOf(userID string) User { return User(xxhash.Sum64String(userID)) }

func (u *users) add(user User) {
	hash := uint64(user)
	if u.sketch == nil {
		if len(u.listed) < maxListedUsers {
			u.listed = append(u.listed, hash)
			return
		}
		u.sketch = hyperloglog.New16NoSparse()
	}
	u.sketch.InsertHash(hash)
}

// addTo returns the stored sketch with these users in it.
func (u *users) addTo(stored []byte) ([]byte, error) {
	if len(u.listed) == 0 {
		return stored, nil
	}
	sketch, err := union(stored)
	if err == nil {
		err = sketch.Merge(u.sketch)
	}
	if err != nil {
		return stored, err
	}
	for _, hash := range u.listed {
		sketch.InsertHash(hash)
	}
	return sketch.MarshalBinary()
}

func union(stored ...[]byte) (*hyperloglog.Sketch, error) {
	all := hyperloglog.New16()
	for _, encoded := range stored {
		if len(encoded) == 0 {
			continue
		}
		var one hyperloglog.Sketch
		err := one.UnmarshalBinary(encoded)
		if err == nil {
			err = all.Merge(&one)
		}
		if err != nil {
			return nil, fmt.Errorf("read the count of users: %w", err)
		}
	}
	return all, nil
}

func countUsers(stored ...[]byte) (int64, error) {
	all, err := union(stored...)
	if err != nil {
		return 0, err
	}
	return int64(all.Estimate()), nil
}
