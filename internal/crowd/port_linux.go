package crowd

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// choosePortLate leaves the port to connect, which can give one port to several nodes. bind cannot, and searches slowly.
func choosePortLate(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) })
}
