package sale

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	fixACL     = "give the Redis user the rules ~flashgate:* &flashgate:* +@all -@dangerous"
	fixCluster = "this Redis is a Cluster; start its URL with redis+cluster://"
)

// Reach reads the server's clock, and so shows that it answers.
// lasting says that waiting will not help, as with a wrong password, and the error then says what to change.
func (c *Connection) Reach(ctx context.Context) (lasting bool, err error) {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c.serverTime, err = clientIn(c.client).Time(call).Result()
	c.serverTimeAt = time.Now()
	if err == nil {
		return false, nil
	}
	if fix := c.fixFor(ctx, err); fix != "" {
		return true, fmt.Errorf("%w; %s", err, fix)
	}
	return false, err
}

// fixFor is empty unless the failure comes from a setting that can never work. The driver keeps only the words of some
// errors that it meets while it looks for the master.
func (c *Connection) fixFor(ctx context.Context, err error) string {
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case redis.IsAuthError(err) || says("WRONGPASS") || says("NOAUTH") || says("without any password"):
		return "check the user and the password, as in redis://user:password@host, and percent-encode special characters"
	case says("NOPERM"):
		return fixACL
	case says("DENIED"):
		return "give Redis a password, or turn its protected-mode off"
	case says("DB index is out of range") || says("SELECT is not allowed"):
		return "end the URL in /0"
	case says("cluster support disabled"):
		return "this Redis is no Cluster; take +cluster and addr out of its URL"
	case says("unknown command 'sentinel'"):
		return "this Redis is no Sentinel; give the Sentinels' addresses, or take +sentinel and master_name out of the URL"
	case says("unknown command 'time'"):
		return "this looks like a Sentinel; write redis+sentinel://HOST:PORT?master_name=NAME"
	case says("sentinels") && says("redis: nil"):
		return "the Sentinels know no such master; correct master_name"
	case says("x509: certificate is valid for") || says("x509: cannot validate") || says("x509: certificate is not valid for"):
		return "use the host name that the certificate has"
	case says("x509: certificate has expired"):
		return "renew the server's certificate, or set this machine's clock"
	case says("x509: "):
		return "put the certificate of the server's CA in FLASHGATE_REDIS_CA_FILE"
	case says("certificate required"):
		return "Flashgate has no client certificate; set tls-auth-clients to no or optional, and use a password"
	}
	if _, answered := errors.AsType[redis.Error](err); answered || c.firstAddr == "" {
		return ""
	}
	return c.fixForScheme(ctx)
}

// fixForScheme tries the other of TLS and plain text, since a server answers the wrong one with silence or a reset.
// It sends no password.
func (c *Connection) fixForScheme(ctx context.Context) string {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", c.firstAddr)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	if c.usesTLS {
		answer := make([]byte, 5)
		_, _ = io.WriteString(conn, "PING\r\n")
		if _, _ = io.ReadFull(conn, answer); string(answer) == "+PONG" || string(answer) == "-NOAU" {
			return "this Redis does not speak TLS; start its URL with redis in place of rediss"
		}
		return ""
	}
	host, _, _ := net.SplitHostPort(c.firstAddr)
	err = tls.Client(conn, &tls.Config{ServerName: host}).HandshakeContext(ctx)
	if _, hasCertificate := errors.AsType[*tls.CertificateVerificationError](err); err == nil || hasCertificate {
		return "this Redis speaks only TLS; start its URL with rediss in place of redis"
	}
	return ""
}
