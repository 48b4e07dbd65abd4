// An example of a shop's backend: it signs buyers in, takes their money, ships their orders and sends refunds.
// It checks no password and charges no card; the comments say where yours would.
//
//	export FLASHGATE_JWT_SECRET=$(openssl rand -hex 32) FLASHGATE_ADMIN_TOKEN=$(openssl rand -hex 32)
//	export FLASHGATE_WEBHOOK_URL=http://127.0.0.1:8090/webhook FLASHGATE_WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)
//	go run . demo --allowed-origins http://127.0.0.1:8090 & go run -C docs/example-shop .
//
// Give a sale the pay_url http://127.0.0.1:8090/pay?order={order_id}, and open http://127.0.0.1:8090/product/SALE?user=buyer-1.
// That is the shop's own page, with the buy button. /login?user=buyer-1 leads to Flashgate's shop page instead.
package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/golang-jwt/jwt/v5"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	_ "modernc.org/sqlite"
)

var (
	listen     = cmp.Or(os.Getenv("SHOP_LISTEN"), "127.0.0.1:8090")
	publicURL  = cmp.Or(os.Getenv("FLASHGATE_PUBLIC_URL"), "http://127.0.0.1:8080")
	adminURL   = cmp.Or(os.Getenv("FLASHGATE_ADMIN_URL"), "http://127.0.0.1:8081")
	adminToken = os.Getenv("FLASHGATE_ADMIN_TOKEN")
	jwtSecret  = os.Getenv("FLASHGATE_JWT_SECRET")
)

// Each order has one row. The warehouse packs a parcel for each row that has contents.
const parcelsTable = `CREATE TABLE IF NOT EXISTS parcels (
	order_id text PRIMARY KEY, reference text NOT NULL, user_id text, contents text)`

// errConflict says that the order does not allow what was asked, so repeating the call will not help.
var errConflict = errors.New("the admin API answered 409 Conflict")

type order struct {
	ID          string    `json:"id"`
	UserID      string    `json:"user_id"`
	Items       []item    `json:"items"`
	Status      string    `json:"status"`
	Amount      int64     `json:"amount"`
	Currency    string    `json:"currency"`
	Fulfillable bool      `json:"fulfillable"`
	Payments    []payment `json:"payments"`
	Refunds     []part    `json:"refunds"`
}

type item struct {
	VariantID string `json:"variant_id"`
	Quantity  int64  `json:"quantity"`
	Refunded  int64  `json:"refunded"`
}

// part is a partial refund.
type part struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Amount int64  `json:"amount"`
}

type payment struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
	Status   string `json:"status"`
	Amount   int64  `json:"amount"`
}

func main() {
	verifier, err := standardwebhooks.NewWebhook(os.Getenv("FLASHGATE_WEBHOOK_SECRET"))
	if err != nil || adminToken == "" || jwtSecret == "" {
		log.Fatal("set FLASHGATE_JWT_SECRET, FLASHGATE_ADMIN_TOKEN and FLASHGATE_WEBHOOK_SECRET as for the node")
	}
	db, err := sql.Open("sqlite", "shop.db?_pragma=busy_timeout(10000)")
	if err == nil {
		db.SetMaxOpenConns(1)
		_, err = db.ExecContext(context.Background(), parcelsTable)
	}
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("GET /product/{sale}", showProduct)
	http.HandleFunc("GET /token", giveToken)
	http.HandleFunc("GET /login", login)
	http.HandleFunc("GET /pay", showPayPage)
	http.HandleFunc("POST /pay", pay)
	http.HandleFunc("POST /webhook", func(w http.ResponseWriter, r *http.Request) { receive(w, r, verifier, db) })
	log.Fatal((&http.Server{Addr: listen, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

var productPage = template.Must(template.New("").Parse(`<!doctype html><html lang="en"><title>Example shop</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><main><h1>Example shop</h1>
<script type="module" src="{{.Gateway}}/sdk/widget.js"></script>
<flashgate-buy sale="{{.Sale}}" token-url="/token?user={{.User}}"></flashgate-buy></main>`))

func showProduct(w http.ResponseWriter, r *http.Request) {
	_ = productPage.Execute(w, map[string]string{"Gateway": publicURL, "Sale": r.PathValue("sale"), "User": r.FormValue("user")})
}

// tokenOf answers the request itself if it has no token to give.
func tokenOf(w http.ResponseWriter, r *http.Request) (token string, ok bool) {
	user := r.FormValue("user") // Take this from your session instead.
	claims := jwt.MapClaims{"sub": user, "exp": time.Now().Add(time.Hour).Unix(), "member": true}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))
	if user == "" || err != nil {
		http.Error(w, "nobody is signed in", http.StatusUnauthorized)
		return "", false
	}
	w.Header().Set("Cache-Control", "no-store")
	return token, true
}

// giveToken is called again whenever the button's token has expired.
func giveToken(w http.ResponseWriter, r *http.Request) {
	if token, ok := tokenOf(w, r); ok {
		fmt.Fprint(w, token)
	}
}

func login(w http.ResponseWriter, r *http.Request) {
	if token, ok := tokenOf(w, r); ok {
		http.Redirect(w, r, publicURL+"/#token="+token, http.StatusFound)
	}
}

var payPage = template.Must(template.New("").Parse(`<!doctype html><title>Pay</title>
<form method="post">Order {{.ID}} is {{.Status}}.
{{if eq .Status "confirmed"}}<button>Pay {{.Amount}} minor units of {{.Currency}}</button>{{end}}</form>`))

func showPayPage(w http.ResponseWriter, r *http.Request) {
	// Check here that the order's user is the one who is signed in.
	o, err := admin(r.Context(), http.MethodGet, "/orders/"+url.PathEscape(r.FormValue("order")), nil)
	if err == nil {
		err = payPage.Execute(w, o)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func pay(w http.ResponseWriter, r *http.Request) {
	// Charge the order's amount here. The reference is that charge's id, so reporting it twice is harmless.
	// Keep reporting it until this call succeeds, also across a restart of your own.
	id := r.FormValue("order")
	_, err := admin(r.Context(), http.MethodPost, "/orders/"+url.PathEscape(id)+"/paid", map[string]any{"reference": "charge-" + id})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	showPayPage(w, r)
}

func receive(w http.ResponseWriter, r *http.Request, verifier *standardwebhooks.Webhook, db *sql.DB) {
	var event struct {
		Type string `json:"type"`
		Data struct {
			Order     order  `json:"order"`
			PaymentID string `json:"payment_id"`
			RefundID  string `json:"refund_id"`
		} `json:"data"`
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &event) != nil {
		http.Error(w, "not a webhook from Flashgate", http.StatusBadRequest)
		return
	}
	// An event can come late, twice and out of order, so it only says which order to ask about.
	if event.Type == "payment.refund_due" || event.Type == "payment.part_refund_due" {
		err = refund(r.Context(), event.Data.Order.ID, event.Data.PaymentID, event.Data.RefundID)
	} else if event.Data.Order.Fulfillable {
		err = ship(r.Context(), db, event.Data.Order.ID)
	}
	// After an error or a crash the event comes again, and the work goes on where it stopped.
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func ship(ctx context.Context, db *sql.DB, orderID string) error {
	// The reference is stored before the call. If the answer is lost, only the same reference gets a 200 again.
	_, err := db.ExecContext(ctx, "INSERT INTO parcels (order_id, reference) VALUES (?, ?) ON CONFLICT DO NOTHING", orderID, rand.Text())
	if err != nil {
		return err
	}
	var reference string
	if err := db.QueryRowContext(ctx, "SELECT reference FROM parcels WHERE order_id = ?", orderID).Scan(&reference); err != nil {
		return err
	}

	o, err := admin(ctx, http.MethodPost, "/orders/"+orderID+"/fulfil", map[string]any{"reference": reference})
	if errors.Is(err, errConflict) {
		return nil // It was refunded, cancelled or disputed meanwhile, or someone else ships it.
	} else if err != nil {
		return err
	}

	var contents string
	for _, item := range o.Items {
		contents += fmt.Sprintf("%d of %q\n", item.Quantity-item.Refunded, item.VariantID)
	}
	// One statement both orders the parcel and notes that it is ordered. If you call a carrier instead, give it the
	// reference as its idempotency key. This shop knows its users' addresses; the order's own is in `shipping`.
	result, err := db.ExecContext(ctx, "UPDATE parcels SET user_id = ?, contents = ? WHERE order_id = ? AND contents IS NULL", o.UserID, contents, orderID)
	if err != nil {
		return err
	}
	ordered, err := result.RowsAffected()
	if ordered == 1 {
		fmt.Printf("ship order %s to %q\n", o.ID, o.UserID)
	}
	return err
}

// refund sends a whole payment back, or the part of it that refundID names.
func refund(ctx context.Context, orderID, paymentID, refundID string) error {
	o, err := admin(ctx, http.MethodGet, "/orders/"+orderID, nil)
	var owed int64
	for _, p := range o.Payments {
		// Flashgate refunds through Alipay and Stripe by itself.
		if p.ID != paymentID || p.Provider != "shop" {
			continue
		}
		if refundID == "" && p.Status == "refund_due" {
			owed = p.Amount
		}
		for _, part := range o.Refunds {
			if part.ID == refundID && part.Status == "due" {
				owed = part.Amount
			}
		}
	}
	if owed == 0 {
		return err
	}
	// Send what is owed back here, with this id as the idempotency key. The reference is that refund's id.
	id := cmp.Or(refundID, paymentID)
	_, err = admin(ctx, http.MethodPost, "/payments/"+paymentID+"/refunded", map[string]any{"reference": "refund-" + id, "amount": owed, "refund_id": refundID})
	return err
}

// admin calls a route of the admin API that answers with an order.
func admin(ctx context.Context, method, path string, body map[string]any) (o order, err error) {
	var encoded bytes.Buffer
	if body != nil {
		_ = json.NewEncoder(&encoded).Encode(body) // Texts and numbers cannot fail to encode.
	}
	request, err := http.NewRequestWithContext(ctx, method, adminURL+"/v1/admin"+path, &encoded)
	if err != nil {
		return o, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return o, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(response.Body).Decode(&o)
	case http.StatusConflict:
		err = errConflict
	default:
		err = fmt.Errorf("the admin API answered %s", response.Status)
	}
	return o, err
}
