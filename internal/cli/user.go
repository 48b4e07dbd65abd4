package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/flashgate/flashgate/internal/adminclient"
	"github.com/flashgate/flashgate/internal/domain"
)

type userCommands struct {
	Block   blockCommand      `cmd:"" help:"Refuse users' new purchases in every sale, and cancel their waiting orders."`
	Unblock blockCommand      `cmd:"" help:"Let users buy again."`
	Blocked listBlocksCommand `cmd:"" help:"List the blocked users."`
	Erase   eraseCommand      `cmd:"" help:"Remove a user's id and addresses for good. Their orders stay under a random name."`
}

// blockCommand is block and unblock.
type blockCommand struct {
	IDs []string `arg:"" name:"id" sep:"none" help:"The users' ids, as in their tokens."`
}

func (c blockCommand) Run(e *env) error {
	for _, id := range c.IDs {
		if err := checkUserID(id); err != nil {
			return err
		}
	}
	method := map[string]string{"block": http.MethodPut, "unblock": http.MethodDelete}[e.command]
	for _, id := range c.IDs {
		if err := e.call(method, "/blocks/"+pathSegment(id), nil, nil); err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		fmt.Fprintf(e.stdout, "%s: %sed\n", id, e.command)
	}
	return nil
}

// checkUserID also refuses what a list saved on Windows leaves in front of its first id, which would name nobody.
func checkUserID(id string) error {
	if strings.HasPrefix(id, "\ufeff") {
		return domain.Invalid("the user id %q starts with a byte order mark; save the list without one", id)
	}
	return domain.CheckUserID(fmt.Sprintf("the user id %.80q", id), id)
}

type listBlocksCommand struct{}

func (listBlocksCommand) Run(e *env) error {
	client, err := e.admin()
	if err != nil {
		return err
	}
	blocks, err := adminclient.All[domain.Block](e.ctx, client, "/blocks", "blocks")
	for _, block := range blocks {
		fmt.Fprintf(e.stdout, "%s\t%s\n", block.CreatedAt, block.UserID)
	}
	return err
}

type eraseCommand struct {
	ID string `arg:"" help:"The user's id, as in their token."`
}

func (c eraseCommand) Run(e *env) error {
	if err := checkUserID(c.ID); err != nil {
		return err
	}
	var erased struct {
		OrderCount int64 `json:"order_count"`
	}
	if err := e.call(http.MethodPost, "/users/"+pathSegment(c.ID)+"/erase", nil, &erased); err != nil {
		return err
	}
	_, err := fmt.Fprintf(e.stdout, "%s: erased from %d orders\n", c.ID, erased.OrderCount)
	return err
}
