//go:build linux

// Package install tests what make dist has built, and the other ways to install, as a shop would use them.
package install

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/flashgate/flashgate/test/testenv"
)

const (
	module = "github.com/flashgate/flashgate"
	secret = "a-secret-of-thirty-two-bytes-or-more"
	// The zone is there because an empty root has none of its own.
	saleFile = "id: kettle\ntitle: Kettle\nprice: 1999\ncurrency: EUR\nstock: 3\nstarts_at: 2020-01-05 20:00\nends_at: 2099-01-05 20:00\n"
)

var dist = flag.String("dist", "../../.build/dist", "the folder that make dist has filled")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	said, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, said, &complaints)
	}
	return strings.TrimSpace(string(said))
}

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	return output(t, cmd)
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in:\n%s", word, text)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func version(t *testing.T) string {
	return run(t, "../../client-demo/sdk", "node", "-p", "require('./package.json').version")
}

// machine is a folder that a program sees as its whole file system.
type machine struct {
	root string
	env  []string
}

// asRoot needs no privilege, because the user is root only in a namespace.
func asRoot(cmd *exec.Cmd, root string) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return cmd
}

func (m *machine) command(args ...string) *exec.Cmd {
	return asRoot(&exec.Cmd{Path: args[0], Args: args, Dir: "/", Env: m.env}, m.root)
}

// neededSettings starts stores for a node.
func neededSettings(t *testing.T) map[string]string {
	redis, postgres := must(testenv.StartRedis()), must(testenv.StartPostgres())
	t.Cleanup(redis.Close)
	t.Cleanup(postgres.Close)
	return map[string]string{
		"FLASHGATE_REDIS_URL": redis.URL(), "FLASHGATE_DATABASE_URL": must(postgres.NewDatabase()),
		"FLASHGATE_JWT_SECRET": secret, "FLASHGATE_ADMIN_TOKEN": secret,
		"FLASHGATE_LISTEN": "127.0.0.1:0", "FLASHGATE_ADMIN_LISTEN": "127.0.0.1:0", "FLASHGATE_SHOP_PAGE": "true",
	}
}

// serve returns once the node sells, and wants it to stop cleanly on SIGTERM.
func (m *machine) serve(t *testing.T, command []string) (buyers, admin string) {
	node := m.command(command...)
	log := bufio.NewScanner(must(node.StderrPipe()))
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = node.Process.Signal(syscall.SIGTERM)
		for log.Scan() {
			t.Log(log.Text())
		}
		if err := node.Wait(); err != nil {
			t.Errorf("the node stopped with %v", err)
		}
	})
	for log.Scan() {
		t.Log(log.Text())
		if ready := regexp.MustCompile(`msg=ready listen=(\S+) admin=(\S+) `).FindStringSubmatch(log.Text()); ready != nil {
			return "http://" + ready[1], "http://" + ready[2]
		}
	}
	t.Fatal("the node did not start")
	return "", ""
}

// runSale takes a sale from its file to its parcel, and buys with the packed client.
func (m *machine) runSale(t *testing.T, serve ...string) {
	buyers, admin := m.serve(t, serve)
	flashgate := func(args ...string) string {
		return output(t, m.command(append([]string{serve[0], "--admin-url", admin}, args...)...))
	}
	wantWords(t, flashgate("version"), "flashgate v"+version(t))
	write(t, filepath.Join(m.root, "sale.yaml"), saleFile+"pay_within: 0\n")
	wantWords(t, flashgate("sale", "apply", "--tz", "Europe/Berlin", "sale.yaml"), "from 2020-01-05T19:00")

	project := t.TempDir()
	write(t, filepath.Join(project, "package.json"), `{"type": "module"}`)
	packed := run(t, "../../client-demo/sdk", "npm", "pack", "--pack-destination", project)
	run(t, project, "npm", "install", "--offline", "--no-audit", "--no-fund", "./"+packed)
	write(t, filepath.Join(project, "buy.js"), fmt.Sprintf(`import { Flashgate } from "flashgate-client";
		const client = new Flashgate({ url: %q, token: %q });
		console.log((await client.buy("kettle")).status);
		client.close();
		for (const page of [%[1]q, %[1]q + "/sdk/widget.js", %[3]q]) console.log((await fetch(page)).status);`, buyers, flashgate("token", "ann"), admin))
	wantWords(t, run(t, project, "node", "--experimental-websocket", "buy.js"), "confirmed\n200\n200\n200")

	wantWords(t, flashgate("orders", "export", "kettle", "--fulfil", "batch-1"), ",ann,", "batch-1")
	wantWords(t, flashgate("audit", "kettle"), "ok; 1 orders, 1 of 3 units held")
	wantWords(t, flashgate("rehearse", "--url", buyers, "--buyers", "50", "--fulfil"), "5 reserved", "from fulfil to its push")
}

func TestThePackageRunsASaleInAnEmptyRoot(t *testing.T) {
	m := &machine{root: t.TempDir()}
	dpkg := func(args ...string) {
		// The root has no shell, so the package's scripts run outside it.
		output(t, asRoot(exec.Command("dpkg", append([]string{"--root", m.root, "--log", os.DevNull, "--force-script-chrootless"}, args...)...), ""))
	}
	deb := filepath.Join(*dist, "flashgate_"+version(t)+"_"+runtime.GOARCH+".deb")
	dpkg("--install", deb)

	unit := string(must(os.ReadFile(filepath.Join(m.root, "usr/lib/systemd/system/flashgate.service"))))
	inUnit := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + `=(.*)`).FindStringSubmatch(unit)[1]
	}
	settingsFile := filepath.Join(m.root, inUnit("EnvironmentFile"))
	if mode := must(os.Stat(settingsFile)).Mode(); mode != 0o600 {
		t.Errorf("the secrets have the mode %v", mode)
	}
	load := func() {
		m.env = strings.Split(run(t, "", "env", "-i", "sh", "-ac", `. "$0"; env`, settingsFile), "\n")
	}
	load()
	unfilled, _ := m.command(strings.Fields(inUnit("ExecStart"))...).CombinedOutput()
	wantWords(t, string(unfilled), "serve needs these settings", "FLASHGATE_DATABASE_URL")

	settings := string(must(os.ReadFile(settingsFile)))
	for name, value := range neededSettings(t) {
		settings = regexp.MustCompile(`(?m)^`+name+`=.*`).ReplaceAllLiteralString(settings, name+"='"+value+"'")
	}
	write(t, settingsFile, settings)
	// The settings outlast an upgrade.
	dpkg("--install", deb)
	load()
	m.runSale(t, strings.Fields(inUnit("ExecStart"))...)

	dpkg("--purge", "flashgate")
	if left := run(t, m.root, "find", ".", "-ipath", "*flashgate*"); left != "" {
		t.Errorf("a purge leaves %s", left)
	}
}

func TestACopyInstalledFromGitRunsASaleInAnEmptyRoot(t *testing.T) {
	m := &machine{root: t.TempDir()}
	// The install takes its libraries from this download, and so needs no network.
	run(t, "../..", "go", "mod", "download")
	install := exec.CommandContext(t.Context(), "go", "install", "-trimpath", "-modcacherw", module+"@"+run(t, "", "git", "rev-parse", "HEAD"))
	install.Dir, install.Env = t.TempDir(), append(os.Environ(),
		"GOBIN="+m.root, "CGO_ENABLED=0", "GOMODCACHE="+t.TempDir(), "GOPRIVATE="+module, "GOSUMDB=off",
		"GOPROXY=file://"+filepath.Join(run(t, "", "go", "env", "GOMODCACHE"), "cache", "download"),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=https://"+module,
		"GIT_CONFIG_KEY_0=url.file://"+run(t, "", "git", "rev-parse", "--show-toplevel")+".insteadOf")
	output(t, install)
	for name, value := range neededSettings(t) {
		m.env = append(m.env, name+"="+value)
	}
	m.runSale(t, "/flashgate", "serve")
}

func TestEachSystemHasItsArchiveAndItsChecksum(t *testing.T) {
	checked := run(t, *dist, "sha256sum", "--check", "checksums.txt")
	for system, goos := range map[string]string{"linux": "linux", "macos": "darwin"} {
		for _, arch := range []string{"amd64", "arm64"} {
			name, dir := "flashgate_"+version(t)+"_"+system+"_"+arch, t.TempDir()
			wantWords(t, checked, name+".tar.gz: OK", "flashgate_"+version(t)+"_"+arch+".deb: OK")
			wantWords(t, run(t, *dist, "tar", "-xvf", name+".tar.gz", "-C", dir), "docs/operating.md", "deploy/dashboard.json")
			wantWords(t, run(t, dir, "go", "version", "-m", filepath.Join(name, "flashgate")), "GOOS="+goos, "GOARCH="+arch, "CGO_ENABLED=0")
		}
	}
}
