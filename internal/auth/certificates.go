package auth

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"

	"github.com/MicahParks/jwkset"
)

// readCertificates takes the keys from {"KEY_ID":"-----BEGIN CERTIFICATE-----…"}, which Firebase serves at its
// documented address in place of a JWKS.
func readCertificates(document map[string]json.RawMessage) (keys []jwkset.JWK) {
	for id, raw := range document {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			continue
		}
		block, _ := pem.Decode([]byte(text))
		if block == nil {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			continue
		}
		if key, err := jwkset.NewJWKFromKey(certificate.PublicKey, jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: id}}); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}
