package cli

import (
	"encoding/json"
	"net/http"
)

type statusCommand struct{}

func (statusCommand) Run(e *env) error {
	var status json.RawMessage
	if err := e.call(http.MethodGet, "/status", nil, &status); err != nil {
		return err
	}
	return e.printJSON(status)
}
