package oauth

import (
	"bytes"
	_ "embed"
	"html/template"
	"net/http"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"line": printable.Line, "host": hostOf, "isLocal": isLocal,
}).Parse(pageText))

// view is what a page shows. Without a Stage, it has only a Problem.
type view struct {
	Stage   stage
	Attempt attempt
	Seats   []string
	// SignIn, while asking, is an earlier one that can be resumed.
	SignIn   *signIn
	Proposal *board.View
	// Link leads to the proposal while waiting, and back to the client after a refusal.
	Link    string
	Problem string
}

// contentPolicy has no form-action, which browsers would apply to the redirect to the client.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s *Server) page(serve func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// There is no Cross-Origin-Opener-Policy, as a client may wait for the window that it opened.
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		if err := serve(w, r); err != nil {
			failure := s.explain(r, err)
			status := failure.Status
			if status == http.StatusUnauthorized {
				status = http.StatusBadRequest // the person has nothing to authenticate with
			} else if status == http.StatusServiceUnavailable && r.Method == http.MethodGet {
				w.Header().Set("Refresh", "5")
			}
			_ = render(w, status, view{Problem: failure.Description}) // there is no other way to say it
		}
	}
}

func render(w http.ResponseWriter, status int, shown view) error {
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, shown); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // a browser that has gone needs no page
	return nil
}
