package admin

import (
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
)

const maxBodyBytes = 16 << 10

// handler is a route's work, and all that a request may give it. Anything else is refused before the work begins.
type handler struct {
	serve httpapi.Route
	query []string
	// body is the struct that has the body's fields. It is nil for what is not part of the API.
	body reflect.Type
}

// takes makes a handler whose body is a B. A field with the tag `required:"true"` must be given.
func takes[B any](serve func(http.ResponseWriter, *http.Request, B) (any, error), query ...string) handler {
	return takesUpTo(maxBodyBytes, serve, query...)
}

func takesUpTo[B any](maxBytes int64, serve func(http.ResponseWriter, *http.Request, B) (any, error), query ...string) handler {
	body := reflect.TypeFor[B]()
	required := requiredFields(body)
	return strict(maxBytes, body, query, func(w http.ResponseWriter, r *http.Request, data []byte) (any, error) {
		var decoded B
		if err := domain.DecodeStrict(data, &decoded, required...); err != nil {
			return nil, err
		}
		return serve(w, r, decoded)
	})
}

// takesSale makes a handler whose body is the sale that its address names.
func takesSale(serve func(http.ResponseWriter, *http.Request, *domain.Sale) (any, error), query ...string) handler {
	return strict(domain.MaxSaleBytes, reflect.TypeFor[domain.Sale](), query, func(w http.ResponseWriter, r *http.Request, data []byte) (any, error) {
		sale, err := domain.DecodeSale(r.PathValue("sale_id"), data)
		if err != nil {
			return nil, err
		}
		return serve(w, r, sale)
	})
}

// bare makes a handler whose body has no fields.
func bare(serve httpapi.Route, query ...string) handler {
	return takes(func(w http.ResponseWriter, r *http.Request, _ struct{}) (any, error) { return serve(w, r) }, query...)
}

// list is bare for a route that answers in pages.
func list(serve httpapi.Route, query ...string) handler {
	return bare(serve, slices.Concat(query, []string{"limit", "after"})...)
}

// raw makes a handler of what is not part of the API, and reads its own request.
func raw(serve http.HandlerFunc) handler {
	return handler{serve: func(w http.ResponseWriter, r *http.Request) (any, error) {
		serve(w, r)
		return nil, nil
	}}
}

func strict(maxBytes int64, body reflect.Type, query []string, serve func(http.ResponseWriter, *http.Request, []byte) (any, error)) handler {
	return handler{query: query, body: body, serve: func(w http.ResponseWriter, r *http.Request) (any, error) {
		if err := checkQuery(r.URL.RawQuery, query); err != nil {
			return nil, err
		}
		data, err := httpapi.ReadJSON(w, r, maxBytes)
		if err != nil {
			return nil, err
		}
		return serve(w, r, data)
	}}
}

func requiredFields(body reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(body) {
		if field.Tag.Get("required") == "true" {
			names = append(names, field.Tag.Get("json"))
		}
	}
	return names
}

func checkQuery(rawQuery string, known []string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return domain.Invalid("the query cannot be read: %.100v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case len(known) == 0:
			return domain.Invalid("unknown query parameter %.70q; this route takes none", name)
		case !slices.Contains(known, name):
			return domain.Invalid("unknown query parameter %.70q; this route takes %s", name, strings.Join(known, ", "))
		case len(query[name]) > 1:
			return domain.Invalid("the query parameter %s is given more than once", name)
		}
	}
	return nil
}

// readFlag reads a query parameter that is true or false, and false if it is absent.
func readFlag(r *http.Request, name string) (bool, error) {
	query := r.URL.Query()
	if text := query.Get(name); query.Has(name) && text != "true" && text != "false" {
		return false, domain.Invalid("%s must be true or false", name)
	}
	return query.Get(name) == "true", nil
}
