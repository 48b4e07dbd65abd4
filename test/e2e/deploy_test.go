package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/gorilla/websocket"
	"go.yaml.in/yaml/v3"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/testenv"
)

// startNginx puts deploy/nginx.conf in front of the first two nodes, and returns its URL.
func (s *shop) startNginx() string {
	dir, address := s.t.TempDir(), fmt.Sprint("127.0.0.1:", must(testenv.FreePort()))
	site := strings.NewReplacer(
		"listen 8080", "listen "+address,
		"node1:8080", strings.TrimPrefix(s.nodes[0].Buyers, "http://"), "node2:8080", strings.TrimPrefix(s.nodes[1].Buyers, "http://"),
	).Replace(string(must(os.ReadFile("../../deploy/nginx.conf"))))
	noError(s.t, os.WriteFile(filepath.Join(dir, "site.conf"), []byte(site), 0o600))
	noError(s.t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(nginxConfig), 0o600))
	binary, err := exec.LookPath("nginx")
	if err != nil {
		binary = "/usr/sbin/nginx"
	}
	nginx := exec.CommandContext(s.t.Context(), binary, "-p", dir, "-e", "error.log", "-c", "nginx.conf")
	noError(s.t, nginx.Start())
	s.t.Cleanup(func() { _ = nginx.Wait() })
	s.eventually("nginx is up", func() bool {
		return fetch(http.MethodGet, "http://"+address+"/readyz", "", nil).status == http.StatusOK
	})
	return "http://" + address
}

func TestNginxRefusesNoNewBuyerWhileANodeDrains(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2), withSettings(func(s *app.Settings) { s.DrainSpread = time.Minute }))
	shop.openSale("s", object{"stock": 100})
	proxy := shop.startNginx()
	// The drain waits for a socket that never answers its close.
	silent, _ := shop.dialRaw(websocket.DefaultDialer, shop.nodes[1].Buyers, nil)
	silent.next()
	go shop.nodes[1].stop()
	shop.eventually("it drains", func() bool {
		return shop.http(1, "", http.MethodGet, "/readyz", nil).status == http.StatusServiceUnavailable
	})

	for i := range 20 {
		noError(t, fetch(http.MethodPost, proxy+"/v1/sales/s/orders", tokenOf(fmt.Sprint("user-", i)), object{"key": "k"}).err())
		socket, status := shop.dialRaw(websocket.DefaultDialer, proxy, nil)
		equal(t, "a new buyer's upgrade", status, http.StatusSwitchingProtocols)
		equal(t, "its first message", socket.next()["type"], "hello")
		t.Cleanup(func() { _ = socket.Close() })
	}
	shop.awaitOrders("s", domain.Confirmed, 20)
	noError(t, silent.Close())
}

func TestNginxKeepsAllNodesThoughEachAnswers503(t *testing.T) {
	t.Parallel()
	shop := startShop(t, withNodes(2), unlimited)
	shop.openSale("s", nil)
	proxy := shop.startNginx()
	buy := func() error {
		return fetch(http.MethodPost, proxy+"/v1/sales/s/orders", tokenOf("ann"), object{"key": "k"}).err()
	}

	noError(t, shop.redis.ConfigSet(shop.ctx, "maxmemory", "1").Err())
	for range 12 {
		refused(t, buy(), domain.Unavailable)
	}
	noError(t, shop.redis.ConfigSet(shop.ctx, "maxmemory", "0").Err())
	equal(t, "the first request afterwards", fetch(http.MethodGet, proxy+"/v1/sales/s", "", nil).status, http.StatusOK)
	shop.eventually("it sells", func() bool { return buy() == nil })
}

func TestComposePassesOnEverySettingOfANode(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct{ Environment object }
	}
	noError(t, yaml.Unmarshal(must(os.ReadFile("../../deploy/compose.yaml")), &compose))
	// Compose fixes the port, these are for other commands, and a file would need a volume.
	notForCompose := regexp.MustCompile(`^FLASHGATE_(LISTEN|ADMIN_URL|DATA_DIR|\w+_FILE)$`)
	var settings []string
	for _, flag := range must(kong.New(&app.Settings{}, kong.DefaultEnvars("FLASHGATE"), kong.NoDefaultHelp())).Model.Flags {
		settings = append(settings, flag.Envs...)
	}
	for _, service := range []string{"node1", "node2"} {
		passed := compose.Services[service].Environment
		for _, name := range settings {
			if _, found := passed[name]; !found && !notForCompose.MatchString(name) {
				t.Errorf("deploy/compose.yaml does not pass %s to %s", name, service)
			}
		}
		for name := range passed {
			equal(t, name+" is a setting", slices.Contains(settings, name), true)
		}
	}
}
