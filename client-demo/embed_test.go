package clientdemo

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bojanz/currency"

	"github.com/flashgate/flashgate/internal/domain"
)

func get(t *testing.T, handler http.Handler, path, etag string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
	request.Header.Set("If-None-Match", etag)
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer
}

func TestEveryFileIsServedWithItsTypeAndThePolicy(t *testing.T) {
	shop, console := WithScripts(Shop(ShopConfig{}, true)), Console()
	err := fs.WalkDir(embedded, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		handler, path := shop, "/"+name
		if strings.HasPrefix(name, "console/") {
			handler = console
		}
		if entry.Name() == "index.html" {
			path = "/"
		}
		answer := get(t, handler, path, "")
		header := answer.Header()
		if answer.Code != http.StatusOK || answer.Body.String() != string(must(embedded.ReadFile(name))) {
			t.Errorf("%s: status %d, or another file's content", name, answer.Code)
		}
		policy := header.Get("Content-Security-Policy")
		if header.Get("Content-Type") == "" || header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: headers %v", name, header)
		}
		if again := get(t, handler, path, header.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s with its own ETag: status %d", name, again.Code)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestWithoutTheShopPageOnlyItsPagesAreMissing(t *testing.T) {
	node := WithScripts(Shop(ShopConfig{}, false))
	for path, want := range map[string]int{"/": 404, "/shop/pay.html": 404, "/sdk/widget.js": 200, "/shop/widget.js": 200, "/shop/config.json": 200} {
		if got := get(t, node, path, "").Code; got != want {
			t.Errorf("%s: status %d", path, got)
		}
	}
	styles := get(t, node, "/sdk/widget.css", "").Body.String()
	if reach := regexp.MustCompile(`\drem|:root|prefers-color-scheme|\nbody`).FindString(styles); reach != "" || !strings.Contains(styles, ".widget.dark {") {
		t.Errorf("the button's styles have %q, or no dark colours", reach)
	}
}

func TestThePolicyNamesTheHostsOwnSocketsAndNothingMore(t *testing.T) {
	for host, want := range map[string]string{
		"sale.example.com":    "connect-src 'self' ws://sale.example.com wss://sale.example.com",
		"127.0.0.1:8080":      "connect-src 'self' ws://127.0.0.1:8080 wss://127.0.0.1:8080",
		"*":                   "connect-src 'self'",
		"a;script-src-elem'*": "connect-src 'self'",
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		request.Host = host
		answer := httptest.NewRecorder()
		Shop(ShopConfig{}, true).ServeHTTP(answer, request)
		if got := answer.Header().Get("Content-Security-Policy"); !strings.HasSuffix(got, want) {
			t.Errorf("%s: the policy is %s", host, got)
		}
	}
}

func TestAnythingElseIsNotFoundInJSON(t *testing.T) {
	for _, path := range []string{"/v1/nope", "/shop/", "/console/main.js", "/sdk/package.json", "/shop/../embed.go"} {
		answer := get(t, Shop(ShopConfig{}, true), path, "")
		var refusal domain.Error
		err := json.Unmarshal(answer.Body.Bytes(), &refusal)
		if err != nil || answer.Code != http.StatusNotFound || refusal.Code != domain.NotFound {
			t.Errorf("%s: %d %s", path, answer.Code, answer.Body)
		}
	}
}

func TestConfigTellsThePageHowToSignIn(t *testing.T) {
	got := get(t, Shop(ShopConfig{LoginURL: "https://shop.example/login"}, true), "/shop/config.json", "").Body.String()
	if want := `{"guest":false,"login_url":"https://shop.example/login"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConfigTellsThePageHowToPayAlipay(t *testing.T) {
	got := get(t, Shop(ShopConfig{AlipayMethods: []string{"qr", "mobile_web"}}, true), "/shop/config.json", "").Body.String()
	if want := `{"guest":false,"alipay_methods":["qr","mobile_web"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestClientAndServerAgreeOnEveryCurrency(t *testing.T) {
	const script = `import { majorUnits } from "./sdk/money.js";
		for (const code of process.argv.slice(1)) console.log(majorUnits(1234567, code));`
	codes := currency.GetCurrencyCodes()
	output, err := exec.CommandContext(t.Context(), "node", append([]string{"--input-type=module", "-e", script}, codes...)...).Output()
	amounts := strings.Fields(string(output))
	if err != nil || len(amounts) != len(codes) {
		t.Fatalf("node printed %d amounts for %d currencies: %v", len(amounts), len(codes), err)
	}
	for i, code := range codes {
		if want := domain.MajorUnits(1234567, code); amounts[i] != want {
			t.Errorf("%s: the client writes %s, the server %s", code, amounts[i], want)
		}
	}
}
