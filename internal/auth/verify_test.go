package auth

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.uber.org/goleak"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret = "0123456789abcdef0123456789abcdef"
	future = `"exp":4102444800`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// signRaw signs the payload byte for byte, which a JSON encoder would mend.
func signRaw(method jwt.SigningMethod, key any, keyID, payload string) string {
	header := fmt.Sprintf(`{"alg":%q,"kid":%q}`, method.Alg(), keyID)
	if keyID == "" {
		header = fmt.Sprintf(`{"alg":%q}`, method.Alg())
	}
	encode := base64.RawURLEncoding.EncodeToString
	text := encode([]byte(header)) + "." + encode([]byte(payload))
	return text + "." + encode(must(method.Sign(text, key)))
}

func hs256(fields ...string) string {
	return signRaw(jwt.SigningMethodHS256, []byte(secret), "", "{"+strings.Join(fields, ",")+"}")
}

func wantRefusal(t *testing.T, v *Verifier, token string, code domain.Code, words string) {
	t.Helper()
	_, err := v.Verify(t.Context(), token)
	if !domain.IsCode(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func TestSignedTokenNamesItsBuyer(t *testing.T) {
	cfg := Config{Secret: secret, Issuer: "shop", Audience: "flashgate"}
	earliest := domain.Now().Add(time.Hour)
	token := must(Sign(cfg, "张三", time.Hour, "vip", "member"))

	buyer := must(must(NewVerifier(t.Context(), cfg)).Verify(t.Context(), token))

	if buyer.UserID != "张三" || !buyer.Claims.Has("member") || !buyer.Claims.Has("vip") ||
		buyer.ExpiresAt < earliest || buyer.ExpiresAt > domain.Now().Add(time.Hour+time.Second) {
		t.Errorf("got %+v", buyer)
	}
}

func TestBadTokenIsRefusedWithItsCause(t *testing.T) {
	v := must(NewVerifier(t.Context(), Config{Secret: secret}))
	ann, good := `"sub":"ann"`, `{"sub":"ann",`+future+`}`
	for token, cause := range map[string]string{
		"":                          "required",
		"a.b.c":                     "well-formed",
		strings.Repeat("a", 20_000): "longer than",
		signRaw(jwt.SigningMethodHS256, []byte(secret+"x"), "", good):              "signature",
		signRaw(jwt.SigningMethodHS512, []byte(secret), "", good):                  "algorithm",
		signRaw(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", good): "algorithm",
		signRaw(jwt.SigningMethodES256, newKey(), "", good):                        "algorithm",
		signRaw(jwt.SigningMethodHS256, []byte(secret), "", "null"):                "(exp)",
		must(Sign(Config{Secret: secret}, "ann", -time.Second)):                    "expired",
		hs256(ann):                             "(exp)",
		hs256(ann, `"exp":"4102444800"`):       "(exp)",
		hs256(ann, `"exp":-1e300`):             "expired",
		hs256(ann, future, `"nbf":4102444000`): "not valid yet",
		hs256(ann, future, `"nbf":"now"`):      "(nbf)",
		hs256(future):                          "(sub)",
		hs256(future, `"SUB":"ann"`):           "(sub)",
		hs256(future, `"sub":42`):              "as a string",
		hs256(future, `"sub":""`):              "1 to 255 bytes",
		hs256(future, `"sub":"a\u0000"`):       "U+0000",
		hs256(future, `"sub":"a\ud800"`):       "UTF-8",
		hs256(future, "\"sub\":\"a\xff\""):     "UTF-8",
	} {
		wantRefusal(t, v, token, domain.Unauthorized, cause)
	}
}

func TestIssuerAndAudienceAreCheckedWhenSet(t *testing.T) {
	v := must(NewVerifier(t.Context(), Config{Secret: secret, Issuer: "shop", Audience: "sale"}))
	base := `"sub":"ann",` + future
	must(v.Verify(t.Context(), hs256(base, `"iss":"shop","aud":["web","sale"]`)))
	for claims, cause := range map[string]string{
		`"aud":"sale"`: "(iss)", `"iss":"other","aud":"sale"`: "(iss)", `"iss":["shop"],"aud":"sale"`: "(iss)",
		`"iss":"shop"`: "(aud)", `"iss":"shop","aud":"web"`: "(aud)",
	} {
		wantRefusal(t, v, hs256(base, claims), domain.Unauthorized, cause)
	}
}

func TestOddButHonestTimesPass(t *testing.T) {
	v := must(NewVerifier(t.Context(), Config{Secret: secret}))
	ahead := fmt.Sprintf(`"nbf":%[1]d,"iat":%[1]d`, time.Now().Unix()+10)
	buyer := must(v.Verify(t.Context(), hs256(`"sub":"ann","exp":1e300`, ahead)))
	if got := buyer.ExpiresAt.String(); got != "9999-12-31T23:59:59.000Z" {
		t.Errorf("got %s", got)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, cfg := range map[string]Config{
		"FLASHGATE_JWT_SECRET or FLASHGATE_JWKS_URL": {},
		"32 bytes or more, and has 31":               {Secret: secret[1:]},
		"FLASHGATE_JWKS_URL must be":                 {JWKSURL: "keys.json"},
	} {
		if _, err := NewVerifier(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, args := range [][3]string{{"short", "ann", "vip"}, {secret, "a\x00", "vip"}, {secret, "ann", "exp"}} {
		if _, err := Sign(Config{Secret: args[0]}, args[1], time.Hour, args[2]); err == nil {
			t.Errorf("signed %q", args)
		}
	}
}

func TestBearer(t *testing.T) {
	for header, want := range map[string]string{
		"": " false", "Basic abc": " false", "Bearerabc": " false", "Bearer abc": "abc true", "bearer  abc": "abc true", "Bearer": " true",
	} {
		token, present := Bearer(&http.Request{Header: http.Header{"Authorization": {header}}})
		if got := fmt.Sprintf("%s %t", token, present); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestSameSecret(t *testing.T) {
	if !SameSecret("abc", "abc") || SameSecret("abc", "abd") || SameSecret("abc", "ab") || SameSecret("", "") {
		t.Error("only equal secrets that are not empty may match")
	}
}

func BenchmarkVerifyHS256(b *testing.B) {
	v := must(NewVerifier(b.Context(), Config{Secret: secret}))
	token := must(Sign(Config{Secret: secret}, "user-12345", time.Hour))
	b.ReportAllocs()
	for b.Loop() {
		must(v.Verify(b.Context(), token))
	}
}
