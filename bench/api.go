package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// apis times a whole turn that reads a list of states from an API with a token.
func apis(b *bench) {
	var states strings.Builder
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "["+states.String()+"{}]")
	}))
	defer service.Close()
	s := b.wintermute("api", fmt.Sprintf(
		"[api.home]\nbase_url = %q\ntoken_file = 'home.token'\nread = ['GET /api/states']\n", service.URL))
	write(s.home+"/state/home.token", "token-of-the-benchmarks-api")
	for _, size := range []int{5e3, 500e3, 5e6} {
		for i := 0; states.Len() < size; i++ {
			fmt.Fprintf(&states, `{"entity_id":"light.%d","state":"on","attributes":{"name":%q}},`, i, sentence(i))
		}
		b.report(fmt.Sprintf("turn that calls an API, answer of %d KB", size/1000), "ms", b.few(func(int) float64 {
			return b.toolTurn(s, "Lights?", "call_api", `{"api":"home","path":"/api/states"}`, sentence(1))
		}))
	}
}
