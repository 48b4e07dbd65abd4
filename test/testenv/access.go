//go:build unix

package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/redis/go-redis/v9"
)

// Access is what a Redis asks of its clients and its peers. The zero value asks nothing.
type Access struct {
	Password string
	// CAFile holds the self-signed certificate of servers that speak only TLS.
	CAFile string

	host    string
	keyFile string
	roots   *x509.CertPool
}

// NewAccess asks for the password and for TLS. It writes a certificate for 127.0.0.1 into dir.
func NewAccess(dir, password string) (Access, error) { return NewAccessFor("127.0.0.1", dir, password) }

// NewAccessFor makes the certificate for that host alone. The servers still announce 127.0.0.1.
func NewAccessFor(host, dir, password string) (Access, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Access{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "test Redis"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyBytes, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return Access{}, err
	}
	a := Access{Password: password, host: host, CAFile: filepath.Join(dir, "redis.crt"), keyFile: filepath.Join(dir, "redis.key"), roots: x509.NewCertPool()}
	certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	a.roots.AppendCertsFromPEM(certificate)
	return a, errors.Join(
		os.WriteFile(a.CAFile, certificate, 0o600),
		os.WriteFile(a.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}), 0o600))
}

func (a Access) settings(port int) string {
	text := fmt.Sprintf("port %d\n", port)
	if a.CAFile != "" {
		text = fmt.Sprintf("port 0\ntls-port %d\ntls-cert-file %q\ntls-ca-cert-file %[2]q\ntls-key-file %q\n", port, a.CAFile, a.keyFile) +
			"tls-auth-clients no\ntls-replication yes\ntls-cluster yes\n"
	}
	if a.Password != "" {
		text += fmt.Sprintf("requirepass %q\nmasterauth %[1]q\n", a.Password)
	}
	return text
}

func (a Access) options(addr string) *redis.Options {
	options := &redis.Options{Addr: addr, Password: a.Password, DialerRetries: 1, ReadTimeout: stopTimeout}
	if a.CAFile != "" {
		options.TLSConfig = &tls.Config{RootCAs: a.roots, ServerName: a.host}
	}
	return options
}

// url is in Flashgate's form. kind is empty, "+sentinel" or "+cluster".
func (a Access) url(kind, addr string, query url.Values) string {
	u := url.URL{Scheme: "redis" + kind, Host: addr, RawQuery: query.Encode()}
	if a.CAFile != "" {
		u.Scheme = "rediss" + kind
	}
	if a.Password != "" {
		u.User = url.UserPassword("", a.Password)
	}
	return u.String()
}
