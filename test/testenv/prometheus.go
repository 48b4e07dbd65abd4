//go:build unix

package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Prometheus is a private server that scrapes each second.
type Prometheus struct{ server }

// StartPrometheus scrapes /metrics below each of those URLs.
func StartPrometheus(urls ...string) (*Prometheus, error) {
	binary, err := FindBinary("prometheus")
	if err != nil {
		return nil, err
	}
	p := &Prometheus{server{name: "prometheus", stop: syscall.SIGKILL}}
	p.ready = func(int) bool { return strings.Contains(p.log(), "Server is ready") }
	p.command = func() (*exec.Cmd, error) {
		config := fmt.Sprintf("scrape_configs: [{job_name: flashgate, scrape_interval: 1s, static_configs: [{targets: ['%s']}]}]",
			strings.ReplaceAll(strings.Join(urls, "', '"), "http://", ""))
		return exec.Command(binary, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+p.Addr()),
			os.WriteFile(filepath.Join(p.dir, "prometheus.yml"), []byte(config), 0o644)
	}
	if err = p.makeUnprivilegedDir(); err == nil {
		err = p.startOnFreePort()
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}
