package crowd

import (
	"bytes"
	"fmt"
	"strconv"
)

// Tokens and sale ids have no character that JSON would escape.

// Auth is the frame that signs a buyer in.
func Auth(token string) []byte { return []byte(`{"type":"auth","id":"auth","token":"` + token + `"}`) }

// Watch is the frame that watches a sale quietly. A node that does not know the field sends the countdown as well.
func Watch(saleID string) []byte {
	return []byte(`{"type":"watch","id":"watch","sale_id":"` + saleID + `","quiet":true}`)
}

// A purchase's number is in its id and its key, after a mark that no other id or key has.
const (
	idMark  = `"id":"#`
	keyMark = `"key":"n`
)

func appendBuy(frame []byte, saleID string, number int64, moreFields string) []byte {
	frame = strconv.AppendInt(append(frame, `{"type":"buy",`+idMark...), number, 10)
	frame = append(append(frame, `","sale_id":"`...), saleID...)
	frame = strconv.AppendInt(append(frame, `",`+keyMark...), number, 10)
	return append(append(append(frame, '"'), moreFields...), '}')
}

// Text returns what follows a mark such as `"code":"`, up to the next quote. A mark cannot match inside a JSON
// string, where quotes are escaped.
func Text(message []byte, mark string) []byte {
	_, rest, _ := bytes.Cut(message, []byte(mark))
	text, _, _ := bytes.Cut(rest, []byte{'"'})
	return text
}

// Number returns the digits that follow a mark such as `"remaining":`.
func Number(message []byte, mark string) (number int64, found bool) {
	_, rest, found := bytes.Cut(message, []byte(mark))
	for _, digit := range rest {
		if digit < '0' || digit > '9' {
			break
		}
		number = 10*number + int64(digit-'0')
	}
	return number, found
}

// Status is that of the order in a message, or empty.
func Status(message []byte) []byte { return Text(message, `"status":"`) }

// Refusal is an error reply to a greeting.
type Refusal struct{ Request, Code, Message string }

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s was refused: %s (%s)", r.Request, r.Message, r.Code)
}

func countReply(message []byte) (int, error) {
	switch string(Text(message, `"type":"`)) {
	case "ok":
		return 1, nil
	case "error":
		return 0, &Refusal{string(Text(message, `"id":"`)), string(Text(message, `"code":"`)), string(Text(message, `"message":"`))}
	}
	return 0, nil
}

// frameBytes adds the header of a server's frame to the length of its message.
func frameBytes(length int) int64 {
	switch {
	case length < 126:
		return int64(length) + 2
	case length < 1<<16:
		return int64(length) + 4
	}
	return int64(length) + 10
}
