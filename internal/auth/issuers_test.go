package auth

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestFirebasesCertificatesServeOnlyForANamedProject(t *testing.T) {
	issuer, key := startIssuer(t), newKey()
	certificate := must(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key))
	issuer.body.Store(new(string(must(json.Marshal(map[string]string{
		"k": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), "odd": "text",
	})))))
	tokenFor := func(project string) string {
		return signRaw(jwt.SigningMethodES256, key, "k", `{"sub":"ann","aud":"`+project+`",`+future+`}`)
	}

	v := must(NewVerifier(t.Context(), Config{JWKSURL: issuer.url, Audience: "ours"}))
	waitUntilAccepted(t, v, tokenFor("ours"))
	wantRefusal(t, v, tokenFor("theirs"), domain.Unauthorized, "(aud)")

	for _, secret := range []string{"", secret} {
		v = issuer.verifier(t, secret)
		<-v.keys.tried
		wantRefusal(t, v, tokenFor("theirs"), domain.Unavailable, "not been fetched")
		// With a secret the node can still sell.
		err := v.CheckKeyAddress(t.Context())
		if stops := err != nil && strings.Contains(err.Error(), "FLASHGATE_JWT_AUDIENCE"); stops != (secret == "") || stops != (v.Ready() != nil) {
			t.Errorf("with the secret %q: got %v and %v", secret, err, v.Ready())
		}
	}
}

func TestCognitosClientIDStandsInForAMissingAudience(t *testing.T) {
	v := must(NewVerifier(t.Context(), Config{Secret: secret, Audience: "app"}))
	wantAccepted(t, v, hs256(`"sub":"ann","client_id":"app"`, future))
	wantRefusal(t, v, hs256(`"sub":"ann","client_id":"other"`, future), domain.Unauthorized, "(aud)")
	wantRefusal(t, v, hs256(`"sub":"ann","client_id":"app","aud":"another-api"`, future), domain.Unauthorized, "(aud)")
}

func TestAnonymousUsersAreWarnedOfOnceOrRefused(t *testing.T) {
	var log bytes.Buffer
	lenient := must(NewVerifier(t.Context(), Config{Secret: secret, Log: slog.New(slog.NewTextHandler(&log, nil))}))
	strict := must(NewVerifier(t.Context(), Config{Secret: secret, RefuseAnonymous: true}))
	for _, claim := range []string{`"is_anonymous":true`, `"firebase":{"sign_in_provider":"anonymous"}`} {
		wantAccepted(t, lenient, hs256(`"sub":"ann"`, future, claim))
		wantRefusal(t, strict, hs256(`"sub":"ann"`, future, claim), domain.Unauthorized, "anonymous")
	}
	wantAccepted(t, strict, hs256(`"sub":"ann","is_anonymous":false,"firebase":{"sign_in_provider":"password"}`, future))
	if strings.Count(log.String(), "FLASHGATE_JWT_REFUSE_ANONYMOUS") != 1 {
		t.Errorf("the log is %q", &log)
	}
}
