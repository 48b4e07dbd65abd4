//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flashgate/flashgate/test/testenv"
)

// command leaves out the caller's Flashgate settings, which could name a real shop's webhook receiver.
func (t *trial) command(program string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FLASHGATE_") }), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return cmd
}

func freeAddress() string { return "127.0.0.1:" + strconv.Itoa(must(testenv.FreePort())) }

// launch runs a server until the trial ends, and returns its process id once it is ready.
func (t *trial) launch(cmd *exec.Cmd, address string) int {
	output := must(os.CreateTemp(t.dir, "*.log"))
	defer output.Close()
	t.logs = append(t.logs, output.Name())
	cmd.Stdout, cmd.Stderr = output, output
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// Linux kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	check(<-started)
	t.cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})
	t.await("the server to start", func() bool {
		select {
		case <-exited:
			check(fmt.Errorf("the server stopped while starting: %v", cmd.ProcessState))
		default:
		}
		_, err := t.fetch(http.MethodGet, "http://"+address+"/readyz", nil)
		return err == nil
	})
	return cmd.Process.Pid
}

func (t *trial) fetch(method, url string, body []byte) ([]byte, error) {
	request := must(http.NewRequestWithContext(t.ctx, method, url, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+t.secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s: %s", url, response.Status, answer)
	}
	return answer, err
}

func tails(logs []string) (text string) {
	for _, path := range logs {
		if output, _ := os.ReadFile(path); len(output) > 0 {
			text += "\nThe server's log ends:\n" + string(output[max(0, len(output)-2000):])
		}
	}
	return text
}

// cpuTime is user and system time together, to the nanosecond. The clock's id is what clock_getcpuclockid makes.
// The pid 0 is this process.
func cpuTime(pid int) time.Duration {
	var spent unix.Timespec
	check(unix.ClockGettime(int32(^pid<<3|2), &spent))
	return time.Duration(spent.Nano())
}

func procKiB(path, field string) float64 {
	text, _ := os.ReadFile(path)
	return numberAfter(string(text), field+":")
}

// memoryKiB reads VmRSS, or its peak VmHWM. It gives 0 for a process that has ended.
func memoryKiB(pid int, field string) float64 {
	return procKiB(fmt.Sprintf("/proc/%d/status", pid), field)
}

// allocations counts the objects that a server has put on its heap so far.
func (t *trial) allocations(s *server) float64 {
	return numberAfter(string(must(t.fetch(http.MethodGet, "http://"+s.adminAddress+"/metrics", nil))), "go_memstats_mallocs_total ")
}

// pinClients gives this process one core, and all that it has started another, until the trial ends.
func (t *trial) pinClients() {
	var allowed, clients, rest unix.CPUSet
	check(unix.SchedGetaffinity(0, &allowed))
	want(allowed.Count() >= 2, "pinning needs two cores")
	for core := 0; rest.Count() == 0; core++ {
		if allowed.IsSet(core) && clients.Count() == 0 {
			clients.Set(core)
		} else if allowed.IsSet(core) {
			rest.Set(core)
		}
	}
	threads := runtime.GOMAXPROCS(1)
	t.cleanup(func() {
		runtime.GOMAXPROCS(threads)
		pin(os.Getpid(), &allowed)
		pinDescendants(os.Getpid(), &allowed)
	})
	pin(os.Getpid(), &clients)
	pinDescendants(os.Getpid(), &rest)
}

// pin passes over threads that end meanwhile. New threads and processes inherit their cores.
func pin(pid int, cores *unix.CPUSet) {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, task := range tasks {
		_ = unix.SchedSetaffinity(must(strconv.Atoi(task.Name())), cores)
	}
}

func pinDescendants(pid int, cores *unix.CPUSet) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if child, err := strconv.Atoi(process.Name()); err == nil && procKiB("/proc/"+process.Name()+"/status", "PPid") == float64(pid) {
			pin(child, cores)
			pinDescendants(child, cores)
		}
	}
}
