package domain

// The payment providers.
const (
	ProviderShop   = "shop"
	ProviderAlipay = "alipay"
	ProviderStripe = "stripe"
	ProviderDemo   = "demo"
)

// MethodQR is Alipay's default way to pay.
const MethodQR = "qr"

// ProviderTraits is what a payment provider says of itself.
type ProviderTraits struct {
	// MustBeAsked says that it keeps a payment open by itself, so it has to be asked about it and told to close it.
	MustBeAsked bool
	// SendsBack says that it refunds when it is told to. Otherwise the shop does that.
	SendsBack bool
	// PageLife is set if its pages lapse by themselves. Given a payment's times and method, it says until when the page
	// can be opened, and when it stops taking money.
	PageLife func(createdAt, payBy Time, method string) (openBy, lapsesAt Time)
}

// The states of a provider.
const (
	ProviderUp = "up"
	// ProviderDown means that the last call to it failed.
	ProviderDown = "down"
	// ProviderRefusing means that it has lately refused something for good.
	ProviderRefusing = "refusing"
)

// ProviderStatus is how a provider stands, for the operator.
type ProviderStatus struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Since is when the outage began, or the time of the last refusal.
	Since Time `json:"since,omitempty"`
	// WaitingCount counts the buyers who wait for a page.
	WaitingCount  int64 `json:"waiting_count"`
	LongestWaitMS int64 `json:"longest_wait_ms"`
}
