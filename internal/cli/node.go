package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/flashgate/flashgate/internal/app"
	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/demo"
)

const release = "v0.3.0"

// version adds the commit, where the Go toolchain has recorded it.
func version() string {
	var commit, edited string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = fmt.Sprintf("+%.12s", setting.Value)
			case setting.Key == "vcs.modified" && setting.Value == "true":
				edited = ".edited"
			}
		}
	}
	if commit == "" {
		return release
	}
	return release + commit + edited
}

type versionCommand struct{}

func (versionCommand) Run(e *env) error {
	_, err := fmt.Fprintf(e.stdout, "flashgate %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

func (e *env) nodeOptions() app.Options {
	var level slog.Level
	_ = level.UnmarshalText([]byte(e.settings.LogLevel)) // The parser admits only its names.
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler = slog.NewTextHandler(e.stderr, options)
	if e.settings.LogFormat == "json" {
		handler = slog.NewJSONHandler(e.stderr, options)
	}
	return app.Options{Log: slog.New(handler), Version: version()}
}

type serveCommand struct{}

func (serveCommand) Run(e *env) error {
	ctx, stop := untilHangup(e.ctx)
	defer stop()
	return app.Serve(ctx, e.settings, e.nodeOptions())
}

// untilHangup lets a node drain when its terminal is closed, unless nohup has started it. The signal often comes twice,
// and whatever reads the log goes with the terminal, so neither a second one nor a broken pipe ends the program.
func untilHangup(ctx context.Context) (_ context.Context, stop func()) {
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	stopListening := func() {}
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, stopListening = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	return ctx, func() {
		stopListening()
		signal.Stop(brokenPipes)
	}
}

type demoCommand struct{}

func (demoCommand) Run(e *env) error {
	if err := e.settings.CheckForDemo(); err != nil {
		return err
	}
	options := e.nodeOptions()
	options.OnReady = func(at app.Addresses) {
		// A token that the operator chose may guard other things too, so only a made-up one is shown.
		console := at.Admin + "/"
		if e.settings.AdminToken == "" {
			console += "#token=" + url.QueryEscape(at.AdminToken)
		}
		fmt.Fprintf(e.stdout, "\nThe Flashgate demo is running. A sale opens within %d seconds.\n\nShop:     %s/\nConsole:  %s\nData:     %s\n\nCtrl-C stops it.\n",
			demo.OpensIn/time.Second, at.Buyers, console, e.settings.DataDir)
	}
	ctx, stop := untilHangup(e.ctx)
	defer stop()
	return app.Demo(ctx, e.settings, options)
}

type tokenCommand struct {
	User   string        `arg:"" help:"The user's id."`
	TTL    time.Duration `name:"ttl" env:"-" default:"24h" help:"How long the token lasts."`
	Claims []string      `name:"claim" env:"-" placeholder:"NAME" help:"A claim to set to true, for a sale that requires it."`
}

func (e *env) signing() (auth.Config, error) {
	tokens := e.settings.Tokens()
	if tokens.Secret != "" {
		return tokens, nil
	}
	secrets, err := e.demoSecrets("FLASHGATE_JWT_SECRET")
	tokens.Secret = secrets.JWTSecret
	return tokens, err
}

func (c tokenCommand) Run(e *env) error {
	tokens, err := e.signing()
	if err != nil {
		return err
	}
	token, err := auth.Sign(tokens, c.User, c.TTL, c.Claims...)
	if err == nil {
		_, err = fmt.Fprintln(e.stdout, token)
	}
	return err
}
