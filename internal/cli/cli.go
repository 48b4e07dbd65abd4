// Package cli is the command line: flags, output and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/demo/embedded"
	"github.com/flashgate/flashgate/internal/domain"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	app.Settings

	Demo  demoCommand  `cmd:"" help:"Run everything in one process, with sample sales. Needs nothing installed."`
	Serve serveCommand `cmd:"" help:"Run one node on Redis and Postgres."`
	Sale  struct {
		Apply  applyCommand     `cmd:"" help:"Create or edit sales from spreadsheets, JSON or YAML, and print what changes."`
		List   listCommand      `cmd:"" help:"List all sales."`
		Show   showCommand      `cmd:"" help:"Print a sale as JSON, which apply takes back."`
		Report reportCommand    `cmd:"" help:"Print how many came, tried, won and were refused, and the revenue."`
		Pause  pauseCommand     `cmd:"" help:"Stop new purchases for now."`
		Resume switchCommand    `cmd:"" help:"Undo a pause or a freeze."`
		End    switchCommand    `cmd:"" help:"End a sale for good. Payment, cancel and expiry go on."`
		Erase  eraseSaleCommand `cmd:"" help:"Remove the ids and addresses of an ended sale's buyers for good. Those who are still needed stay."`
		Delete deleteCommand    `cmd:"" help:"Delete a sale that has no order."`
	} `cmd:"" help:"Manage sales."`
	Orders struct {
		Export exportCommand `cmd:"" help:"Write the orders of a sale, or of a tag's sales, as CSV to standard output."`
		Extend extendCommand `cmd:"" help:"Give a confirmed order more time to pay."`
	} `cmd:"" help:"Work with orders."`
	Draw struct {
		Verify verifyCommand `cmd:"" help:"Recompute a draw from its seed. Exits 1 if it differs."`
	} `cmd:"" help:"Work with draws."`
	Operator operatorCommands `cmd:"" help:"Give people and programs tokens of their own."`
	User     userCommands     `cmd:"" help:"Block and erase buyers."`
	Journal  journalCommand   `cmd:"" help:"Write every charge, refund and chargeback as CSV to standard output."`
	Log      logCommand       `cmd:"" help:"Print who did what."`
	Token    tokenCommand     `cmd:"" help:"Print a signed buyer token, for trying things out."`
	Audit    auditCommand     `cmd:"" help:"Check the promises against both stores. Exits 1 on a violation."`
	Status   statusCommand    `cmd:"" help:"Print the work that waits, the money owed, and how the payment providers stand."`
	Rehearse rehearseCommand  `cmd:"" help:"Play a crowd against running nodes, on a sale of its own, and report."`
	Version  versionCommand   `cmd:"" help:"Print the version."`
}

// env is what a command runs in.
type env struct {
	ctx      context.Context
	settings app.Settings
	// command is the last word of the command's name.
	command        string
	stdin          io.Reader
	stdout, stderr io.Writer
}

// Main runs the program and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)

	var all commands
	helped := false
	parser := kong.Must(&all,
		kong.Name("flashgate"),
		kong.Description("A WebSocket gateway for flash sales. Start with: flashgate demo"),
		kong.DefaultEnvars("FLASHGATE"),
		kong.Writers(stdout, stderr),
		kong.Help(printHelp),
		kong.Exit(func(int) { helped = true }),
	)
	ignoreEmptyVariables(parser.Model.Node)
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	}
	parsed, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "flashgate: %v\nRun flashgate --help for the commands, and flashgate COMMAND --help for an example.\n", err)
		return exitUsage
	}
	e := &env{ctx: ctx, settings: all.Settings, command: parsed.Selected().Name, stdin: stdin, stdout: stdout, stderr: stderr}
	if err := parsed.Run(e); err != nil {
		fmt.Fprintf(stderr, "flashgate: %s\n", explain(err))
		return exitFailure
	}
	return 0
}

// ignoreEmptyVariables treats FOO= as unset, which is what a blank line in a deployment's settings means.
func ignoreEmptyVariables(node *kong.Node) {
	for _, flag := range node.Flags {
		for _, name := range flag.Envs {
			if value, set := os.LookupEnv(name); set && value == "" {
				_ = os.Unsetenv(name)
			}
		}
	}
	for _, child := range node.Children {
		ignoreEmptyVariables(child)
	}
}

func explain(err error) string {
	refusal, ok := errors.AsType[*domain.Error](err)
	switch {
	case !ok:
		return err.Error()
	case refusal.Code == domain.Unauthorized:
		return "the admin token was refused (unauthorized); set FLASHGATE_ADMIN_TOKEN to the node's"
	case refusal.Code == domain.StaleVersion:
		return err.Error() + " (stale_version); start again from flashgate sale show, or leave version out to overwrite"
	}
	return fmt.Sprintf("%v (%s)", err, refusal.Code)
}

// demoSecrets lets the commands work beside a demo with no settings at all.
func (e *env) demoSecrets(setting string) (embedded.Secrets, error) {
	secrets, err := embedded.ReadSecrets(e.settings.DataDir)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is not set, and no demo has run in %s; set it, or set FLASHGATE_DATA_DIR to the demo's folder", setting, e.settings.DataDir)
	}
	return secrets, err
}

func (e *env) admin() (adminclient.Client, error) {
	client := adminclient.Client{URL: e.settings.AdminURL, Token: strings.TrimSpace(e.settings.AdminToken)}
	if client.Token != "" {
		return client, nil
	}
	secrets, err := e.demoSecrets("FLASHGATE_ADMIN_TOKEN")
	client.Token = secrets.AdminToken
	return client, err
}

// call is one request to the admin API.
func (e *env) call(method, path string, body, result any) error {
	client, err := e.admin()
	if err != nil {
		return err
	}
	return client.Call(e.ctx, method, path, body, result)
}
