package sale

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// The driver logs every failed dial. Each failure also comes back as an error, and is logged once per outage.
func init() { logging.Disable() }

// Connection is a pool of connections to a single Redis, a Sentinel set or a Cluster.
type Connection struct {
	client       boxedClient
	serverTime   time.Time
	serverTimeAt time.Time
	// firstAddr is the URL's own host and port.
	firstAddr string
	usesTLS   bool
}

// The driver's defaults keep a buyer waiting for seconds on a dead server, and ignore a context's deadline.
const (
	dialTimeout = time.Second
	dialRetries = 1
	maxRetries  = 2
	poolSize    = 16
	// A dead master cannot redirect anyone, and the driver would go on calling it for a minute.
	// Only a command starts a reload, so an idle node asks nothing.
	clusterMapLife = time.Second
)

// Open prepares a connection and touches no network. The schemes are redis and rediss (TLS), each with an optional
// +sentinel or +cluster. caFile, if set, holds the certificates to trust.
func Open(rawURL, caFile string) (*Connection, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		// The parser's message would repeat the password.
		return nil, errors.New("not a URL such as redis://:password@host:6379/0; percent-encode special characters")
	}
	var kind string
	parsed.Scheme, kind, _ = strings.Cut(parsed.Scheme, "+")
	if kind == "" && parsed.Query().Has("master_name") {
		kind = "sentinel"
	} else if kind == "" && parsed.Query().Has("addr") {
		kind = "cluster"
	}
	roots, err := loadRoots(caFile)
	if err != nil {
		return nil, err
	}
	open, ok := map[string]func(string, *x509.CertPool) (redis.UniversalClient, error){
		"": openSingle, "sentinel": openSentinel, "cluster": openCluster,
	}[kind]
	if !ok {
		return nil, fmt.Errorf("the scheme ends in +%s; use +sentinel or +cluster", kind)
	}
	client, err := open(parsed.String(), roots)
	conn := &Connection{client: boxedClient{client}, usesTLS: parsed.Scheme == "rediss"}
	if parsed.Hostname() != "" {
		conn.firstAddr = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "6379"))
	}
	return conn, err
}

func loadRoots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s has no PEM certificate", caFile)
	}
	return roots, nil
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// dialDiscovered checks each server's certificate against its own address. Hosted Clusters and Sentinels announce IP
// addresses under a certificate for a name, so the name in the URL counts too. Without TLS the driver's own dialer serves.
func dialDiscovered(config *tls.Config, roots *x509.CertPool) dialer {
	if config == nil {
		return nil
	}
	byAddress, byName := config.Clone(), config.Clone()
	byAddress.RootCAs, byName.RootCAs, byAddress.ServerName = roots, roots, ""
	dialByAddress := redis.NewDialer(&redis.Options{DialTimeout: dialTimeout, TLSConfig: byAddress})
	dialByName := redis.NewDialer(&redis.Options{DialTimeout: dialTimeout, TLSConfig: byName})
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dialByAddress(ctx, network, addr)
		if _, otherName := errors.AsType[x509.HostnameError](err); otherName {
			return dialByName(ctx, network, addr)
		}
		return conn, err
	}
}

var noMaintenanceHandshake = maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

func openSingle(rawURL string, roots *x509.CertPool) (redis.UniversalClient, error) {
	o, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, err
	}
	if o.TLSConfig != nil {
		o.TLSConfig.RootCAs = roots
	}
	o.ContextTimeoutEnabled, o.DisableIdentity, o.MaintNotificationsConfig = true, true, new(noMaintenanceHandshake)
	o.DialTimeout, o.DialerRetries, o.MaxRetries, o.PoolSize = dialTimeout, dialRetries, maxRetries, max(o.PoolSize, poolSize)
	return redis.NewClient(o), nil
}

func openSentinel(rawURL string, roots *x509.CertPool) (redis.UniversalClient, error) {
	o, err := redis.ParseFailoverURL(rawURL)
	if err != nil {
		return nil, err
	}
	if o.MasterName == "" {
		return nil, errors.New("a Sentinel URL needs ?master_name=NAME")
	}
	// The driver gives the URL's user and password to the Sentinels alone. Most sets have one password for all.
	if o.Username == "" && o.Password == "" {
		o.Username, o.Password = o.SentinelUsername, o.SentinelPassword
	}
	o.Dialer = dialDiscovered(o.TLSConfig, roots)
	o.ContextTimeoutEnabled, o.DisableIdentity = true, true
	o.DialTimeout, o.DialerRetries, o.MaxRetries, o.PoolSize = dialTimeout, dialRetries, maxRetries, max(o.PoolSize, poolSize)
	return redis.NewFailoverClient(o), nil
}

func openCluster(rawURL string, roots *x509.CertPool) (redis.UniversalClient, error) {
	o, err := redis.ParseClusterURL(rawURL)
	if err != nil {
		return nil, err
	}
	o.Dialer = dialDiscovered(o.TLSConfig, roots)
	o.ContextTimeoutEnabled, o.DisableIdentity, o.MaintNotificationsConfig = true, true, new(noMaintenanceHandshake)
	o.DialTimeout, o.DialerRetries, o.PoolSize = dialTimeout, dialRetries, max(o.PoolSize, poolSize)
	o.ClusterStateReloadInterval = clusterMapLife
	return redis.NewClusterClient(o), nil
}

// WarnOfSettings logs a policy by which Redis may evict a sale's keys. They never expire, so the volatile policies
// spare them. Hosted servers may forbid the question.
func (c *Connection) WarnOfSettings(ctx context.Context, log *slog.Logger) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, rest, _ := strings.Cut(clientIn(c.client).Info(ctx).Val(), "maxmemory_policy:")
	policy, _, _ := strings.Cut(rest, "\r")
	if strings.HasPrefix(policy, "allkeys-") {
		log.Warn("when Redis is full it may evict a sale's keys; the sale then stops until it is refilled, and orders at version 1 "+
			"may vanish; set maxmemory-policy to noeviction", "policy", policy)
	}
}

// Close closes the pool.
func (c *Connection) Close() error { return clientIn(c.client).Close() }
