package app

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/auth"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/payment"
)

// Settings are all that an operator can set. Each is a flag, and a variable that starts with FLASHGATE_.
type Settings struct {
	Listen      string `group:"Addresses" placeholder:"HOST:PORT" help:"Where buyers connect (default :8080; demo: 127.0.0.1:8080)."`
	AdminListen string `group:"Addresses" placeholder:"HOST:PORT" default:"127.0.0.1:8081" help:"Where the admin API, the console and /metrics are served (default ${default})."`
	AdminURL    string `group:"Addresses" placeholder:"URL" default:"http://127.0.0.1:8081" help:"Where the managing commands call (default ${default})."`
	PublicURL   string `group:"Addresses" placeholder:"URL" help:"The buyers' listener as the world sees it, for payment links and notifications."`

	RedisURL    string `group:"Stores" placeholder:"URL" help:"Redis, such as redis://:password@host:6379/0. Also rediss://, redis+sentinel:// and redis+cluster://."`
	RedisCAFile string `group:"Stores" placeholder:"FILE" name:"redis-ca-file" help:"PEM certificates to trust for Redis, in place of the system's."`
	DatabaseURL string `group:"Stores" placeholder:"URL" help:"Postgres, such as postgres://user:password@host:5432/flashgate."`
	DataDir     string `group:"Stores" placeholder:"DIR" default:".flashgate" help:"Where the demo keeps its database and secrets (default ${default})."`
	EraseAfter  Age    `group:"Stores" placeholder:"90d" help:"Erase a sale's buyers once it has been over for this long (default off)."`

	JWTSecret          string   `group:"Access" placeholder:"SECRET" name:"jwt-secret" help:"HS256 secret of buyer tokens, 32 bytes or more."`
	JWTSecretPrevious  string   `group:"Access" placeholder:"SECRET" name:"jwt-secret-previous" help:"Also accepted, while the secret is rotated."`
	JWKSURL            string   `group:"Access" placeholder:"URL" name:"jwks-url" help:"Public keys of buyer tokens."`
	JWTIssuer          string   `group:"Access" placeholder:"TEXT" name:"jwt-issuer" help:"The iss that tokens must have."`
	JWTAudience        string   `group:"Access" placeholder:"TEXT" name:"jwt-audience" help:"The aud that tokens must have. A JWKS needs it; * says that its keys sign for nothing else."`
	JWTAllowAnonymous  bool     `group:"Access" name:"jwt-allow-anonymous" help:"Let in the anonymous users of hosted logins, of which anyone can make any number."`
	AdminToken         string   `group:"Access" placeholder:"SECRET" help:"Bearer token of the admin API. A node needs 32 bytes or more."`
	AdminTokenPrevious string   `group:"Access" placeholder:"SECRET" help:"Also accepted, while the token is rotated."`
	AllowedOrigins     []string `group:"Access" placeholder:"ORIGIN" help:"Origins besides the node's own whose pages may connect, or *."`
	ShopPage           bool     `group:"Access" help:"Serve the shop page at / (the demo always does)."`
	LoginURL           string   `group:"Access" placeholder:"URL" help:"Where the shop page sends buyers to sign in."`

	ShopName    string `group:"Shop page" placeholder:"TEXT" help:"The shop's name, in place of Flashgate's."`
	ShopLogoURL string `group:"Shop page" placeholder:"URL" help:"The shop's logo."`
	ShopColor   string `group:"Shop page" placeholder:"#RRGGBB" help:"The shop's colour, for buttons and prices."`

	UserRate       float64       `group:"Limits" default:"5" help:"Purchases, cancels and payments a second, for one user on one node."`
	UserBurst      int           `group:"Limits" default:"10" help:"How many of those may come at once."`
	NodeRate       Rate          `group:"Limits" placeholder:"N" help:"Purchases a second on the whole node (default off)."`
	MaxConnections int           `group:"Limits" placeholder:"N" help:"WebSocket connections (default: what the limit on open files allows)."`
	DrainSpread    time.Duration `group:"Limits" default:"5s" help:"The longest time over which a stopping node closes its sockets."`

	WebhookURL            string `group:"Webhooks" placeholder:"URL" help:"Where events are sent."`
	WebhookSecret         string `group:"Webhooks" placeholder:"SECRET" help:"The whsec_ secret that signs them."`
	WebhookSecretPrevious string `group:"Webhooks" placeholder:"SECRET" help:"Signs them too, while the secret is rotated."`

	AlipayURL         string  `group:"Alipay" placeholder:"URL" help:"Its gateway (default: the live one)."`
	AlipayAppID       string  `group:"Alipay" placeholder:"ID" name:"alipay-app-id" help:"The app's id."`
	AlipaySellerID    string  `group:"Alipay" placeholder:"ID" name:"alipay-seller-id" help:"The seller's id."`
	AlipayPrivateKey  string  `group:"Alipay" placeholder:"KEY" help:"The app's private key, as PEM or base64."`
	AlipayPublicKey   string  `group:"Alipay" placeholder:"KEY" help:"Alipay's public key, as PEM or base64."`
	AlipayProductCode string  `group:"Alipay" placeholder:"CODE" help:"The product_code of a QR payment, if your contract needs one."`
	AlipayMethods     string  `group:"Alipay" placeholder:"LIST" help:"qr, mobile_web, or both with a comma between (default qr)."`
	AlipayReturnURL   string  `group:"Alipay" placeholder:"URL" help:"Where buyers go after a mobile web payment; {order_id} and {sale_id} are filled in."`
	AlipayRate        float64 `group:"Alipay" placeholder:"N" help:"Calls a second to Alipay, for all nodes together (default 50)."`

	StripeURL           string  `group:"Stripe" placeholder:"URL" help:"Its API (default: the live one)."`
	StripeSecretKey     string  `group:"Stripe" placeholder:"KEY" help:"The secret API key."`
	StripeWebhookSecret string  `group:"Stripe" placeholder:"SECRET" help:"The signing secret of the webhook endpoint."`
	StripeReturnURL     string  `group:"Stripe" placeholder:"URL" help:"Where buyers go after Checkout; {order_id} and {sale_id} are filled in."`
	StripeRate          float64 `group:"Stripe" placeholder:"N" help:"Calls a second to Stripe, for all nodes together (default 20)."`

	DrandURL   []string `group:"Draws" placeholder:"URL" help:"Relays of the drand beacon, with commas between (default: the public ones). They are called only for a sale with draw_beacon."`
	DrandChain string   `group:"Draws" placeholder:"HASH" help:"The beacon's chain for new draws (default: quicknet)."`

	LogFormat string `group:"Logs" enum:"text,json" default:"text" help:"text or json."`
	LogLevel  string `group:"Logs" enum:"debug,info,warn,error" default:"info" help:"debug, info, warn or error."`
}

// Rate is a number a second. Zero, written "off" too, is no limit.
type Rate float64

// UnmarshalText reads a flag or a variable.
func (r *Rate) UnmarshalText(text []byte) error {
	if len(text) == 0 || strings.EqualFold(string(text), "off") {
		*r = 0
		return nil
	}
	if _, err := fmt.Sscanf(string(text)+"\n", "%g\n", (*float64)(r)); err != nil {
		return fmt.Errorf("%q is neither a number nor off", text)
	}
	return nil
}

// Age is a long time, such as 90d. Zero is off.
type Age time.Duration

var (
	agePattern = regexp.MustCompile(`^([1-9]\d{0,4}) ?([dhs])$`)
	ageUnits   = map[string]time.Duration{"d": 24 * time.Hour, "h": time.Hour, "s": time.Second}
)

// UnmarshalText has no m, with which six months would be taken for six minutes.
func (a *Age) UnmarshalText(text []byte) error {
	given := strings.ToLower(strings.TrimSpace(string(text)))
	parts := agePattern.FindStringSubmatch(given)
	switch {
	case given == "" || given == "off":
		*a = 0
	case parts == nil:
		return fmt.Errorf("%q is neither off nor a number of days, such as 90d; the other units are h and s, since m could mean months or minutes", text)
	default:
		count, _ := strconv.Atoi(parts[1])
		*a = Age(time.Duration(count) * ageUnits[parts[2]])
	}
	return nil
}

// Tokens is how buyer tokens are signed and checked.
func (s *Settings) Tokens() auth.Config {
	return auth.Config{
		Secret: s.JWTSecret, PreviousSecret: s.JWTSecretPrevious, JWKSURL: s.JWKSURL,
		Issuer: s.JWTIssuer, Audience: s.JWTAudience, AllowAnonymous: s.JWTAllowAnonymous,
	}
}

// checkRequired names all that serve lacks, so that one try is enough.
func (s *Settings) checkRequired() error {
	var missing []string
	for _, setting := range [][2]string{
		{s.RedisURL, "FLASHGATE_REDIS_URL (--redis-url)"},
		{s.DatabaseURL, "FLASHGATE_DATABASE_URL (--database-url)"},
		{s.JWTSecret + s.JWKSURL, "FLASHGATE_JWT_SECRET (--jwt-secret) or FLASHGATE_JWKS_URL (--jwks-url)"},
		{s.AdminToken, "FLASHGATE_ADMIN_TOKEN (--admin-token)"},
	} {
		if strings.TrimSpace(setting[0]) == "" {
			missing = append(missing, setting[1])
		}
	}
	if len(missing) == 0 {
		return s.checkAdminTokens()
	}
	return fmt.Errorf("serve needs these settings:\n  %s\nMake a secret with: openssl rand -hex 32\nTo try Flashgate with none, run: flashgate demo",
		strings.Join(missing, "\n  "))
}

// CheckForDemo judges the settings as the operator gave them, before the demo fills in its own.
// The demo signs anyone in and takes play money, so it must not run with a real shop's secrets, webhooks and providers.
func (s *Settings) CheckForDemo() error {
	var stores []string
	if s.RedisURL != "" {
		stores = append(stores, "FLASHGATE_REDIS_URL (--redis-url)")
	}
	if s.DatabaseURL != "" {
		stores = append(stores, "FLASHGATE_DATABASE_URL (--database-url)")
	}
	if len(stores) > 0 {
		return fmt.Errorf("demo does not start with %s set, because the other settings here are probably a real shop's, "+
			"and the demo signs anyone in and takes no real money; run it in a shell without that shop's settings, or run: flashgate serve",
			strings.Join(stores, " and "))
	}
	return s.checkAdminTokens()
}

// checkAdminTokens holds the previous token to the same length, because it opens all that the present one does.
func (s *Settings) checkAdminTokens() error {
	var errs []error
	for _, setting := range [][2]string{{"FLASHGATE_ADMIN_TOKEN", s.AdminToken}, {"FLASHGATE_ADMIN_TOKEN_PREVIOUS", s.AdminTokenPrevious}} {
		if setting[1] != "" {
			errs = append(errs, auth.CheckSecret(setting[0], strings.TrimSpace(setting[1])))
		}
	}
	return errors.Join(errs...)
}

var hexColor = regexp.MustCompile(`^#([[:xdigit:]]{3}){1,2}$`)

// normalize checks what needs no server, and brings addresses into the form in which they are compared.
func (s *Settings) normalize() error {
	var errs []error
	refuseIf := func(bad bool, message string) {
		if bad {
			errs = append(errs, errors.New(message))
		}
	}
	const maxRate, maxProviderRate = math.MaxInt32, 100_000
	refuseIf(!(s.UserRate >= 1e-6 && s.UserRate <= maxRate), "FLASHGATE_USER_RATE must be a number above 0")
	refuseIf(s.UserBurst < 1, "FLASHGATE_USER_BURST must be 1 or more")
	refuseIf(!(s.NodeRate >= 0 && s.NodeRate <= maxRate), "FLASHGATE_NODE_RATE must be a number above 0, or off")
	s.AlipayRate, s.StripeRate = cmp.Or(s.AlipayRate, 50), cmp.Or(s.StripeRate, 20)
	refuseIf(!(s.AlipayRate >= 1 && s.AlipayRate <= maxProviderRate), "FLASHGATE_ALIPAY_RATE must be from 1 to 100000 calls a second")
	refuseIf(!(s.StripeRate >= 1 && s.StripeRate <= maxProviderRate), "FLASHGATE_STRIPE_RATE must be from 1 to 100000 calls a second")
	refuseIf(s.MaxConnections < 0, "FLASHGATE_MAX_CONNECTIONS must not be negative")
	refuseIf(s.DrainSpread < 0, "FLASHGATE_DRAIN_SPREAD must not be negative")
	refuseIf(s.PublicURL != "" && !domain.IsWebAddress(s.PublicURL), "FLASHGATE_PUBLIC_URL must start with https:// or http://")
	refuseIf(s.LoginURL != "" && !domain.IsWebAddress(s.LoginURL), "FLASHGATE_LOGIN_URL must start with https:// or http://")
	refuseIf(s.ShopLogoURL != "" && !domain.IsWebAddress(s.ShopLogoURL), "FLASHGATE_SHOP_LOGO_URL must start with https:// or http://")
	if s.ShopColor = strings.TrimSpace(s.ShopColor); s.ShopColor != "" {
		// In YAML and in a shell, a # that is not quoted starts a comment.
		s.ShopColor = "#" + strings.TrimPrefix(s.ShopColor, "#")
		refuseIf(!hexColor.MatchString(s.ShopColor), "FLASHGATE_SHOP_COLOR must be a colour in hex, such as #0a7d55")
	}
	s.ShopName = strings.TrimSpace(s.ShopName)
	errs = append(errs, domain.CheckLine("FLASHGATE_SHOP_NAME", s.ShopName, 100))
	s.PublicURL = strings.TrimRight(s.PublicURL, "/")
	// A header's value loses the spaces around it, so a token with any could never match.
	s.AdminToken, s.AdminTokenPrevious = strings.TrimSpace(s.AdminToken), strings.TrimSpace(s.AdminTokenPrevious)

	var origins []string
	for _, given := range s.AllowedOrigins {
		origin := strings.TrimRight(strings.ToLower(strings.TrimSpace(given)), "/")
		scheme, host, _ := strings.Cut(origin, "://")
		refuseIf(origin != "" && origin != "*" && (host == "" || strings.ContainsAny(host, "/*")),
			fmt.Sprintf("FLASHGATE_ALLOWED_ORIGINS has %q; an origin is a scheme and a host, such as https://shop.example", given))
		// Browsers leave a scheme's own port out.
		origins = append(origins, strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[scheme]))
	}
	s.AllowedOrigins = origins
	return errors.Join(errs...)
}

// providers makes the shop's own provider, and each other one that has any of its settings.
func (s *Settings) providers() (map[string]payment.Provider, error) {
	providers := map[string]payment.Provider{domain.ProviderShop: payment.Shop{}}
	var alipayErr, stripeErr error
	alipay := payment.AlipayConfig{
		URL: s.AlipayURL, AppID: s.AlipayAppID, SellerID: s.AlipaySellerID, PrivateKey: s.AlipayPrivateKey, PublicKey: s.AlipayPublicKey,
	}
	if alipay != (payment.AlipayConfig{}) {
		alipay.ProductCode, alipay.Methods, alipay.ReturnURL = s.AlipayProductCode, s.AlipayMethods, s.AlipayReturnURL
		if s.PublicURL != "" {
			alipay.NotifyURL = s.PublicURL + "/v1/payments/alipay/notify"
		}
		providers[domain.ProviderAlipay], alipayErr = payment.NewAlipay(alipay)
	}
	stripe := payment.StripeConfig{URL: s.StripeURL, SecretKey: s.StripeSecretKey, WebhookSecret: s.StripeWebhookSecret, ReturnURL: s.StripeReturnURL}
	if stripe != (payment.StripeConfig{}) {
		providers[domain.ProviderStripe], stripeErr = payment.NewStripe(stripe)
	}
	return providers, errors.Join(alipayErr, stripeErr)
}
