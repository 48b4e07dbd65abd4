package gateway

import (
	"net/http"
	"slices"
	"strings"

	"github.com/rs/cors"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/httpapi"
)

// guardOrigin lets through requests without an Origin, from this host, or from an allowed origin.
func guardOrigin(allowed []string, next http.Handler) http.Handler {
	withCORS := cors.New(cors.Options{
		AllowOriginFunc: func(string) bool { return true },
		AllowedMethods:  []string{http.MethodGet, http.MethodPost, http.MethodPut},
		AllowedHeaders:  []string{"Authorization", "Content-Type", "Idempotency-Key"},
		ExposedHeaders:  []string{"Retry-After"},
		MaxAge:          7200,
	}).Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := strings.ToLower(r.Header.Get("Origin"))
		_, host, _ := strings.Cut(origin, "://")
		switch {
		case origin == "":
			next.ServeHTTP(w, r)
		case strings.EqualFold(host, r.Host), slices.Contains(allowed, origin), slices.Contains(allowed, "*"):
			withCORS.ServeHTTP(w, r)
		default:
			// The page may read the refusal, so that it can say what is wrong.
			w.Header().Set("Access-Control-Allow-Origin", "*")
			httpapi.WriteJSON(w, http.StatusForbidden,
				domain.Refuse(domain.Unauthorized, "the origin %.100q is not in FLASHGATE_ALLOWED_ORIGINS", origin))
		}
	})
}
