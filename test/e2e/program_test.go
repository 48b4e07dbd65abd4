package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/test/testenv"
)

var readyLine = regexp.MustCompile(`msg=ready listen=(\S+) admin=(\S+) `)

// program is a node that runs in a process of its own, of whichever release.
type program struct {
	*node
	shop   *shop
	cmd    *exec.Cmd
	log    *logBuffer
	exited <-chan struct{}
}

// launchProgram starts `serve` with the shop's settings. Stopping it sends SIGTERM.
func (s *shop) launchProgram(binary string) *program {
	s.t.Helper()
	p := &program{shop: s, log: &logBuffer{}, cmd: exec.Command(binary, "serve", "--drain-spread", "100ms", "--user-rate", "1000", "--user-burst", "1000")}
	// Nothing is inherited, because the caller's settings could name a real shop's webhook receiver.
	p.cmd.Env = []string{asProgram + "=1"}
	given := s.settings
	for name, value := range map[string]string{
		"LISTEN": given.Listen, "ADMIN_LISTEN": given.AdminListen, "REDIS_URL": given.RedisURL, "DATABASE_URL": given.DatabaseURL,
		"JWT_SECRET": given.JWTSecret, "ADMIN_TOKEN": given.AdminToken, "WEBHOOK_URL": given.WebhookURL, "WEBHOOK_SECRET": given.WebhookSecret,
		"ALIPAY_URL": given.AlipayURL, "ALIPAY_APP_ID": given.AlipayAppID, "ALIPAY_SELLER_ID": given.AlipaySellerID,
		"ALIPAY_PRIVATE_KEY": given.AlipayPrivateKey, "ALIPAY_PUBLIC_KEY": given.AlipayPublicKey,
		"STRIPE_URL": given.StripeURL, "STRIPE_SECRET_KEY": given.StripeSecretKey,
		"STRIPE_WEBHOOK_SECRET": given.StripeWebhookSecret, "STRIPE_RETURN_URL": given.StripeReturnURL,
	} {
		if value != "" {
			p.cmd.Env = append(p.cmd.Env, "FLASHGATE_"+name+"="+value)
		}
	}
	p.cmd.Stderr = io.MultiWriter(s.log, p.log)
	p.exited = must(testenv.Spawn(p.cmd))
	p.node = &node{stop: sync.OnceFunc(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(patience, p.kill).Stop()
		<-p.exited
	})}
	s.t.Cleanup(p.kill)
	return p
}

// launchPresentProgram runs the code under test.
func (s *shop) launchPresentProgram() *program { return s.launchProgram(must(os.Executable())) }

func (p *program) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func (p *program) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *program) awaitReady() *node {
	p.shop.t.Helper()
	var ready []string
	p.shop.eventually("the node sells", func() bool {
		if p.hasExited() {
			p.shop.t.Fatal("the node did not start")
		}
		ready = readyLine.FindStringSubmatch(p.log.String())
		return ready != nil
	})
	p.Addresses = app.Addresses{Buyers: "http://" + ready[1], Admin: "http://" + ready[2]}
	return p.node
}

func (p *program) wantExitWith(words ...string) {
	p.shop.t.Helper()
	p.shop.eventually("the node exits", p.hasExited)
	equal(p.shop.t, "the exit code", p.cmd.ProcessState.ExitCode(), 1)
	wantWords(p.shop.t, p.log.String(), words...)
}
