package crowd

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/gorilla/websocket"

	"github.com/flashgate/flashgate/internal/app/openfiles"
)

// spareFiles are for everything in the process that is not a buyer.
const spareFiles = 64

// CheckFiles refuses a crowd that this process has no files for.
func CheckFiles(buyers int) error {
	if limit := openfiles.Limit(); buyers+spareFiles > limit {
		return fmt.Errorf("%d buyers need %d open files, and this process may have %d; raise the limit with ulimit -n, or use fewer buyers",
			buyers, buyers+spareFiles, limit)
	}
	return nil
}

// explain names the limit behind an error of the system or a close code.
func explain(err error) error {
	var cause string
	system, _ := errors.AsType[*os.SyscallError](err)
	closed, _ := errors.AsType[*websocket.CloseError](err)
	switch {
	case errors.Is(err, syscall.EMFILE):
		cause = "this process is out of open files; raise the limit with ulimit -n"
	case errors.Is(err, syscall.ENFILE):
		cause = "this machine is out of open files; raise fs.file-max"
	case errors.Is(err, syscall.EADDRNOTAVAIL) && system != nil && system.Syscall == "bind":
		cause = "a source address is not one of this machine's"
	case errors.Is(err, syscall.EADDRNOTAVAIL), errors.Is(err, syscall.EADDRINUSE):
		cause = "this machine is out of local ports; add source addresses or nodes, or widen net.ipv4.ip_local_port_range"
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = "no node listens there"
	case closed != nil && closed.Code == websocket.CloseTryAgainLater:
		cause = "the node takes no more; see its FLASHGATE_MAX_CONNECTIONS and its limit on open files"
	default:
		return err
	}
	return fmt.Errorf("%s: %w", cause, err)
}
