//go:build unix

package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	sentinelMaster = "main"
	clusterMasters = 3
	clusterSlots   = 16384
	replicaSetting = "repl-diskless-sync-delay 0\nrepl-ping-replica-period 1\n"
)

// RedisSet is a single Redis, a Sentinel set or a Cluster.
type RedisSet struct {
	// URL is for FLASHGATE_REDIS_URL.
	URL string
	// Members are the servers that hold data.
	Members []*Member

	access   Access
	sentinel *Member
	// busPorts is set in a Cluster.
	busPorts []int
}

// Member is a server with a client of its own.
type Member struct {
	*Redis
	Client *redis.Client
}

// Info reads one field of INFO. It is empty if the server does not answer.
func (m *Member) Info(ctx context.Context, field string) string {
	_, rest, _ := strings.Cut(m.Client.Info(ctx).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// StartSingle starts one server.
func StartSingle(access Access) (*RedisSet, error) {
	return startSet(access, func(_ context.Context, s *RedisSet) error {
		member, err := s.addMember("")
		if err == nil {
			s.URL = access.url("", member.Addr(), nil)
		}
		return err
	})
}

// StartSentinel starts a master, a replica and one Sentinel.
func StartSentinel(access Access) (*RedisSet, error) {
	return startSet(access, func(ctx context.Context, s *RedisSet) error {
		master, err := s.addMember(replicaSetting)
		if err != nil {
			return err
		}
		replica, err := s.addMember(replicaSetting)
		if err != nil {
			return err
		}
		// A Sentinel asks its master for replicas at once, and then only every ten seconds.
		if err := s.follow(ctx, replica, master); err != nil {
			return err
		}
		settings := fmt.Sprintf("sentinel monitor %s 127.0.0.1 %d 1\nsentinel down-after-milliseconds %[1]s 2000\n"+
			"sentinel failover-timeout %[1]s 5000\n", sentinelMaster, master.port)
		if access.Password != "" {
			settings += fmt.Sprintf("sentinel auth-pass %s %q\n", sentinelMaster, access.Password)
		}
		if s.sentinel, err = s.startMember(settings, "--sentinel"); err != nil {
			return err
		}
		s.URL = access.url("+sentinel", s.sentinel.Addr(), url.Values{"master_name": {sentinelMaster}})
		return s.awaitSentinel(ctx)
	})
}

// StartCluster starts three masters, each with a replica if asked.
func StartCluster(access Access, withReplicas bool) (*RedisSet, error) {
	return startSet(access, func(ctx context.Context, s *RedisSet) error {
		size := clusterMasters
		if withReplicas {
			size *= 2
		}
		for i := range size {
			if err := s.addClusterMember(ctx, i); err != nil {
				return err
			}
		}
		for i, replica := range s.Members[clusterMasters:] {
			masterID, _ := s.Members[i].Client.Do(ctx, "CLUSTER", "MYID").Text()
			err := await(ctx, "a replica to meet its master", func() bool { return replica.Client.ClusterReplicate(ctx, masterID).Err() == nil })
			if err != nil {
				return err
			}
		}
		s.URL = access.url("+cluster", s.Members[0].Addr(), url.Values{"addr": {s.Members[1].Addr(), s.Members[2].Addr()}})
		return s.awaitCluster(ctx)
	})
}

func startSet(access Access, build func(context.Context, *RedisSet) error) (*RedisSet, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	s := &RedisSet{access: access}
	if err := build(ctx, s); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *RedisSet) startMember(settings string, args ...string) (*Member, error) {
	server, err := startRedis(s.access, settings, args...)
	if err != nil {
		return nil, err
	}
	return &Member{Redis: server, Client: redis.NewClient(s.access.options(server.Addr()))}, nil
}

func (s *RedisSet) addMember(settings string) (*Member, error) {
	member, err := s.startMember(settings)
	if err == nil {
		s.Members = append(s.Members, member)
	}
	return member, err
}

func (s *RedisSet) addClusterMember(ctx context.Context, i int) error {
	busPort, err := FreePort()
	if err != nil {
		return err
	}
	member, err := s.addMember(replicaSetting + fmt.Sprintf("cluster-enabled yes\ncluster-port %d\ncluster-node-timeout 2000\n"+
		"cluster-replica-validity-factor 0\ncluster-require-full-coverage no\ncluster-allow-replica-migration no\n", busPort))
	if err != nil {
		return err
	}
	errs := []error{member.Client.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err()}
	if i < clusterMasters {
		errs = append(errs, member.Client.ClusterAddSlotsRange(ctx, i*clusterSlots/clusterMasters, (i+1)*clusterSlots/clusterMasters-1).Err())
	}
	for j, port := range s.busPorts {
		errs = append(errs, member.Client.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", s.Members[j].port, port).Err())
	}
	s.busPorts = append(s.busPorts, busPort)
	return errors.Join(errs...)
}

func (s *RedisSet) follow(ctx context.Context, replica, master *Member) error {
	if err := replica.Client.Do(ctx, "REPLICAOF", "127.0.0.1", master.port).Err(); err != nil {
		return err
	}
	return await(ctx, "a replica to catch up", func() bool { return replica.Info(ctx, "master_link_status") == "up" })
}

func (s *RedisSet) awaitSentinel(ctx context.Context) error {
	return await(ctx, "the Sentinel to see a healthy replica", func() bool {
		replicas := fmt.Sprint(s.sentinel.Client.Do(ctx, "SENTINEL", "REPLICAS", sentinelMaster).Val())
		return strings.Contains(replicas, "flags:slave ") && strings.Contains(replicas, "role-reported:slave")
	})
}

// awaitCluster waits until every member knows every role, since a master votes only for a replica that it knows as one.
func (s *RedisSet) awaitCluster(ctx context.Context) error {
	return await(ctx, "the Cluster to agree", func() bool {
		return !slices.ContainsFunc(s.Members, func(m *Member) bool {
			nodes := m.Client.ClusterNodes(ctx).Val()
			return strings.Count(nodes, "master -") != clusterMasters || strings.Count(nodes, "slave ") != len(s.Members)-clusterMasters ||
				strings.Contains(nodes, "fail") || m.Info(ctx, "master_link_status") == "down" ||
				!strings.Contains(m.Client.ClusterInfo(ctx).Val(), "cluster_state:ok\r\ncluster_slots_assigned:"+strconv.Itoa(clusterSlots))
		})
	})
}

// MasterOf finds the running server that takes writes to the key.
func (s *RedisSet) MasterOf(ctx context.Context, key string) (*Member, error) {
	for _, m := range s.Members {
		// In a Cluster the others answer MOVED.
		if m.Running() && m.Info(ctx, "role") == "master" && m.Client.Exists(ctx, key).Err() == nil {
			return m, nil
		}
	}
	return nil, fmt.Errorf("no master serves %s", key)
}

// Detach keeps the master's replica from hearing any more from it, and returns that replica.
func (s *RedisSet) Detach(ctx context.Context, master *Member) (*Member, error) {
	for _, m := range s.Members {
		if m.Info(ctx, "master_port") == strconv.Itoa(master.port) {
			return m, errors.Join(m.Client.ConfigSet(ctx, "masterauth", "wrong").Err(), master.Client.ClientKillByFilter(ctx, "TYPE", "replica").Err())
		}
	}
	return nil, fmt.Errorf("%s has no replica", master.Addr())
}

// AwaitPromotion waits until the Sentinel or the Cluster has made the replica a master, and undoes Detach.
func (s *RedisSet) AwaitPromotion(ctx context.Context, replica *Member) error {
	err := await(ctx, "a failover", func() bool {
		if s.sentinel == nil {
			return replica.Info(ctx, "role") == "master"
		}
		addr, _ := s.sentinel.Client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", sentinelMaster).StringSlice()
		return len(addr) == 2 && net.JoinHostPort(addr[0], addr[1]) == replica.Addr()
	})
	return errors.Join(err, replica.Client.ConfigSet(ctx, "masterauth", s.access.Password).Err())
}

// Rejoin starts a killed master again as its successor's replica, and waits until the set can fail over once more.
func (s *RedisSet) Rejoin(ctx context.Context, killed, successor *Member) error {
	if err := killed.Start(); err != nil {
		return err
	}
	if s.sentinel == nil {
		return s.awaitCluster(ctx)
	}
	if err := s.follow(ctx, killed, successor); err != nil {
		return err
	}
	return s.awaitSentinel(ctx)
}

// Close stops all servers.
func (s *RedisSet) Close() {
	for _, m := range append([]*Member{s.sentinel}, s.Members...) {
		if m != nil {
			m.Client.Close()
			m.Close()
		}
	}
}

// Running reports whether the server's process is alive.
func (s *server) Running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running()
}

func await(ctx context.Context, what string, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}
