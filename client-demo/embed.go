// Package clientdemo serves the JavaScript client, the shop page and the console from inside the binary.
package clientdemo

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

//go:embed sdk/*.js shop console
var embedded embed.FS

// A sale's picture and the shop's logo may live on any host. Everything else comes from this one, and no text can become markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; " +
	"img-src 'self' blob: https: http:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; connect-src 'self'"

// A Host header can also hold characters that would add to the policy.
var plainHost = regexp.MustCompile(`^[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?$`)

// policyFor names the host's own sockets, which Safari 15 does not count as 'self'.
func policyFor(host string) string {
	if !plainHost.MatchString(host) {
		return contentSecurityPolicy
	}
	return contentSecurityPolicy + " ws://" + host + " wss://" + host
}

// The system's own table is not used: on Windows it can call a script plain text, which nosniff then blocks.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
	".csv":  "text/csv; charset=utf-8",
}

// ShopConfig tells the shop page how a buyer signs in and pays.
type ShopConfig struct {
	// Guest signs every visitor in through POST /v1/demo/guest.
	Guest bool `json:"guest"`
	// LoginURL is the shop's own login, which sends the buyer back to /#token=JWT.
	LoginURL string `json:"login_url,omitempty"`
	// AlipayMethods lists the ways to pay Alipay that are switched on: qr, mobile_web or both. Empty means qr.
	AlipayMethods []string `json:"alipay_methods,omitempty"`
	// These are the shop's own, in place of Flashgate's.
	Name    string `json:"name,omitempty"`
	LogoURL string `json:"logo_url,omitempty"`
	Color   string `json:"color,omitempty"`
}

// Shop serves the settings that the shop page and the buy button read. With page set, it serves the shop page at / too.
func Shop(config ShopConfig, page bool) http.Handler {
	files := site{}
	if page {
		// WithScripts has all that the two pages load.
		for address, name := range map[string]string{"/": "shop/index.html", "/shop/pay.html": "shop/pay.html"} {
			files[address] = newFile(name, must(embedded.ReadFile(name)))
		}
	}
	files["/shop/config.json"] = newFile("config.json", must(json.Marshal(config)))
	return files
}

// WithScripts serves the client and the buy button, with all that they load, and passes other requests on. Any origin may
// read them, so that the button can start on a page that is not allowed, and say so.
func WithScripts(next http.Handler) http.Handler {
	files := load("", "sdk", "shop")
	maps.DeleteFunc(files, func(name string, _ file) bool { return path.Ext(name) == ".html" || name == "/" })
	files["/sdk/widget.css"] = newFile("widget.css", widgetStyles())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, found := files[r.URL.Path]; !found {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
		files.ServeHTTP(w, r)
	})
}

var inRem = regexp.MustCompile(`[\d.]+rem\b`)

// widgetStyles is the shop page's styles for a shadow root. They lose all that the host page could reach: its root element,
// and the font size of that.
func widgetStyles() []byte {
	var styles string
	for _, name := range []string{"shared/base.css", "shop.css", "sale.css", "order.css", "widget.css"} {
		styles += string(must(embedded.ReadFile("shop/" + name)))
	}
	styles = strings.NewReplacer("@media (prefers-color-scheme: dark) {\n  :root {", "@media all {\n  .widget.dark {", ":root {", ".widget {", "\nbody {", "\n.widget > * {").Replace(styles)
	return []byte(inRem.ReplaceAllStringFunc(styles, func(size string) string {
		return fmt.Sprintf("%.5gpx", 16*must(strconv.ParseFloat(strings.TrimSuffix(size, "rem"), 64)))
	}))
}

// Console serves the console at /, its files under /console/, and those that it shares with the shop page.
// They hold no data, so they need no token.
func Console() http.Handler {
	return load("console/index.html", "console", "sdk", "shop/shared", "shop/img")
}

type file struct {
	body              []byte
	contentType, etag string
}

func newFile(name string, body []byte) file {
	sum := sha256.Sum256(body)
	return file{body: body, contentType: contentTypes[path.Ext(name)], etag: fmt.Sprintf(`"%x"`, sum[:12])}
}

// site maps the path of a URL to its file.
type site map[string]file

func load(index string, dirs ...string) site {
	files := site{}
	for _, dir := range dirs {
		for _, pattern := range []string{"/*.*", "/*/*.*"} {
			for _, name := range must(fs.Glob(embedded, dir+pattern)) {
				files["/"+name] = newFile(name, must(embedded.ReadFile(name)))
			}
		}
	}
	files["/"] = files["/"+index]
	delete(files, "/"+index)
	return files
}

// must is for steps that depend only on what was compiled in.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	found, ok := s[r.URL.Path]
	if !ok || r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		_ = json.NewEncoder(w).Encode(domain.Refuse(domain.NotFound, "there is no %.10s %.100q", r.Method, r.URL.Path))
		return
	}
	header.Set("Content-Security-Policy", policyFor(r.Host))
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Content-Type", found.contentType)
	// Names carry no hash, so a browser asks each time and mostly hears 304.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", found.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(found.body))
}
