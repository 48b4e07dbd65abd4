package auth

import (
	"context"
	"errors"
)

// CheckKeyAddress waits briefly for the first fetch of the JWKS. It returns an error if that shows a setting under
// which no token can ever pass. A server that is away, or answers anything else, may yet be mended.
func (v *Verifier) CheckKeyAddress(ctx context.Context) error {
	if v.keys == nil || v.secrets != nil {
		return nil
	}
	wait(ctx, maxFetchWait, v.keys.tried)
	select {
	case <-v.keys.tried:
		if _, lasting := errors.AsType[wrongSetting](v.keys.firstErr); lasting {
			return v.keys.firstErr
		}
	default:
	}
	return nil
}

// Ready fails while no token could pass, because the only keys have never been fetched.
func (v *Verifier) Ready() error {
	if v.secrets == nil && v.keys.keys.Load() == nil {
		return errNoKeysYet
	}
	return nil
}
