package cli

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
)

var examples = map[string]string{
	"demo": "flashgate demo",
	"serve": `export FLASHGATE_JWT_SECRET=$(openssl rand -hex 32) FLASHGATE_ADMIN_TOKEN=$(openssl rand -hex 32)
  flashgate serve --redis-url redis://127.0.0.1:6379 --database-url postgres://flashgate@127.0.0.1/flashgate`,
	"sale":            "flashgate sale apply sale.yaml",
	"sale apply":      "flashgate sale apply sale.yaml\n  flashgate sale apply --dry-run monday.yaml tuesday.yaml\n  flashgate sale apply --tz Europe/Berlin --defaults shop.yaml --prune monday monday.xlsx",
	"sale list":       "flashgate sale list",
	"sale show":       "flashgate sale show headphones > sale.json",
	"sale report":     "flashgate sale report headphones",
	"sale pause":      "flashgate sale pause headphones\n  flashgate sale pause --tag monday",
	"sale resume":     "flashgate sale resume headphones",
	"sale end":        "flashgate sale end headphones",
	"sale erase":      "flashgate sale erase headphones\n  flashgate sale erase --tag monday",
	"sale delete":     "flashgate sale delete headphones",
	"orders":          "flashgate orders export headphones --fulfil batch-1 > parcels.csv",
	"orders export":   "flashgate orders export headphones --fulfil batch-1 > parcels.csv",
	"orders extend":   "flashgate orders extend 01MAQ1QR4PY9022HRQCWWVEKSH 20m",
	"draw":            "flashgate draw verify concert",
	"draw verify":     "flashgate draw verify concert\n  flashgate draw verify concert --url https://sale.shop.example --user buyer-17",
	"operator":        "flashgate operator add ann --role support",
	"operator add":    "flashgate operator add ann --role support",
	"operator list":   "flashgate operator list",
	"operator remove": "flashgate operator remove ann",
	"user":            "flashgate user block buyer-17",
	"user block":      "flashgate user block buyer-17 buyer-18",
	"user unblock":    "flashgate user unblock buyer-17",
	"user blocked":    "flashgate user blocked",
	"user erase":      "flashgate user erase buyer-17",
	"journal":         "flashgate journal --from 2027-01-01T00:00:00+01:00 --to 2027-02-01T00:00:00+01:00 > january.csv",
	"log":             "flashgate log --target headphones",
	"status":          "flashgate status",
	"token":           `curl -H "Authorization: Bearer $(flashgate token buyer-17)" http://127.0.0.1:8080/v1/orders`,
	"audit":           "flashgate audit headphones",
	"rehearse":        "flashgate rehearse --buyers 10000 --stock 1000 --html report.html\n  flashgate rehearse --draw --fulfil",
	"version":         "flashgate version",
}

// settingsOf lists the settings that a command uses. Every command accepts all, but its help shows only these.
func settingsOf(command string) func(setting string) bool {
	only := func(names ...string) func(string) bool {
		return func(setting string) bool { return setting == "help" || slices.Contains(names, setting) }
	}
	except := func(names ...string) func(string) bool {
		return func(setting string) bool { return !slices.Contains(names, setting) }
	}
	switch command {
	case "serve":
		return except("admin-url", "data-dir")
	case "demo":
		return except("admin-url", "redis-url", "redis-ca-file", "database-url", "shop-page")
	case "token":
		return only("jwt-secret", "jwt-issuer", "jwt-audience", "data-dir")
	case "rehearse":
		return only("admin-url", "admin-token", "jwt-secret", "jwt-issuer", "jwt-audience", "data-dir")
	case "", "version":
		return only()
	}
	return only("admin-url", "admin-token", "data-dir")
}

func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	var command string
	if selected := ctx.Selected(); selected != nil {
		command = selected.Path()
	}
	uses := settingsOf(command)
	for _, flag := range ctx.Model.Flags {
		flag.Hidden = !uses(flag.Name)
	}
	options.Compact = true
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil || command == "" {
		return err
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\nExample:\n  %s\n", examples[command])
	return err
}
