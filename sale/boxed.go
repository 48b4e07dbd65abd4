package sale

import "github.com/redis/go-redis/v9"

// No field or method in this package names a type of go-redis. If one did, the compiler would make 3,000 wrapper methods
// again in every package that uses this one, which takes five seconds each.
type (
	boxedClient struct{ value any }
	boxedScript struct{ value any }
)

func clientIn(box boxedClient) redis.UniversalClient { return box.value.(redis.UniversalClient) }

func scriptIn(box boxedScript) *redis.Script { return box.value.(*redis.Script) }
