package testenv

import (
	"bytes"
	"slices"
)

type intercept struct {
	needle []byte
	call   func()
}

// Intercept holds up each request that contains needle until call returns, so that a fault can strike at an exact
// point of a conversation. Calls for different connections may overlap, and one may still be running after stop.
func (p *Proxy) Intercept(needle string, call func()) (stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	added := &intercept{needle: lower(nil, []byte(needle)), call: call}
	p.intercepts = append(p.intercepts, added)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.intercepts = slices.DeleteFunc(p.intercepts, func(i *intercept) bool { return i == added })
	}
}

// runIntercepts takes and returns the end of what the client has sent, where a needle may begin.
func (p *Proxy) runIntercepts(earlier, chunk []byte) []byte {
	p.mu.Lock()
	intercepts := slices.Clone(p.intercepts)
	p.mu.Unlock()
	if len(intercepts) == 0 {
		return nil
	}
	text := lower(earlier, chunk)
	for _, i := range intercepts {
		if bytes.Contains(text[max(0, len(earlier)-max(0, len(i.needle)-1)):], i.needle) {
			i.call()
		}
	}
	return text[max(0, len(text)-rememberedBytes):]
}
