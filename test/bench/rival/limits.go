package rival

import (
	"bytes"
	"encoding/binary"
	"net"
	"net/http"
	"sync"

	"github.com/gorilla/websocket"
)

var leanUpgrader = websocket.Upgrader{ReadBufferSize: 256, WriteBufferPool: &sync.Pool{}}

// echo is the least that a gorilla server can do for a request.
func echo(w http.ResponseWriter, r *http.Request) {
	ws, err := leanUpgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	go func() {
		defer ws.Close()
		var message bytes.Buffer
		for readMessage(ws, &message) == nil && ws.WriteMessage(websocket.TextMessage, message.Bytes()) == nil {
		}
	}()
}

func readMessage(ws *websocket.Conn, message *bytes.Buffer) error {
	_, reader, err := ws.NextReader()
	if err == nil {
		message.Reset()
		_, err = message.ReadFrom(reader)
	}
	return err
}

// bare is the least that any server can do for a push: one write of a ready frame to each socket.
type bare struct {
	mu      sync.Mutex
	sockets []net.Conn
}

// ServeHTTP answers one greeting, so that a client knows when it is on the list.
func (b *bare) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ws, err := leanUpgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	if _, _, err := ws.ReadMessage(); err != nil {
		_ = ws.Close()
		return
	}
	b.mu.Lock()
	b.sockets = append(b.sockets, ws.NetConn())
	b.mu.Unlock()
	_ = ws.WriteMessage(websocket.TextMessage, []byte(`{"type":"ok"}`))
}

func (b *bare) publish(state []byte) error {
	const finalText, twoByteLength = 0x81, 126
	frame := []byte{finalText, byte(len(state))}
	if len(state) >= twoByteLength {
		frame = binary.BigEndian.AppendUint16([]byte{finalText, twoByteLength}, uint16(len(state)))
	}
	frame = append(frame, state...)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, socket := range b.sockets {
		if _, err := socket.Write(frame); err != nil {
			return err
		}
	}
	return nil
}
