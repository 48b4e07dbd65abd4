package auth

import "github.com/golang-jwt/jwt/v5"

var errAnonymous = unauthorized("the token is an anonymous user's; sign in with an account")

// checkAnonymous knows the guests of Supabase and Firebase. Each has a limit of their own, and anyone can make more.
func (v *Verifier) checkAnonymous(claims jwt.MapClaims) error {
	firebase, _ := claims["firebase"].(map[string]any)
	if claims["is_anonymous"] != true && firebase["sign_in_provider"] != "anonymous" {
		return nil
	}
	if v.config.RefuseAnonymous {
		return errAnonymous
	}
	v.warnOfAnonymous.Do(func() {
		v.config.Log.Warn("an anonymous user has signed in, and anyone can make more to get round the limit for each user; " +
			"FLASHGATE_JWT_REFUSE_ANONYMOUS=true keeps them out")
	})
	return nil
}
