// Package console is the board's web pages. They only read: whatever a member
// does from them is a signed request to the bridge, as from any other client.
package console

import (
	"context"
	"crypto/ecdsa"
	"crypto/rand"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/bylaw/bylaw/internal/board/bridge"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/web"
)

// Path is where the console is on the bridge.
const Path = "/console/"

// contentPolicy lets a page run and load only the console's own files.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types worker"

// Console serves the pages. Set its fields before Mount.
type Console struct {
	Bridge  *bridge.Bridge
	Portals *attest.Service
	Prover  *audit.Prover
	// LedgerKey returns the key that must have signed a record. Its error may be an *audit.Fault.
	LedgerKey func(ctx context.Context, seq int64) (*ecdsa.PublicKey, error)
	// Pins returns what an auditor pins.
	Pins func(context.Context) (*records.Pins, error)
	// TemporalUI, if set, is the Temporal UI's address, and Namespace is bylaw's there.
	TemporalUI *url.URL
	Namespace  string
	// ServiceURL is where agents reach bylaw.
	ServiceURL string
	// Practice is set only in a sandbox.
	Practice *Practice
	Log      *slog.Logger

	exporting chan struct{}
	rankings  rankings
}

// visit is one request of a member who has signed in.
type visit struct {
	*govern.Call
	console *Console
	request *http.Request
	member  policy.Member
	// lastUses is by a credential's name, once readLastUses has run.
	lastUses map[string]time.Time
}

// page is a template with what it shows.
type page struct {
	Template, Section, Title string
	Body                     any
	// Still keeps the page as it was loaded, where a change could slip in between reading and signing.
	Still bool
}

// Mount adds the console to the bridge's routes, once the bridge has all its orders.
func (c *Console) Mount(bridgeRoutes *http.ServeMux) {
	c.exporting, c.rankings.known = make(chan struct{}, 1), map[[2]string]map[string]due{}
	mux := http.NewServeMux()
	for pattern, show := range map[string]func(*visit) (page, error){
		"{$}":          (*visit).inboxPage,
		"items/{id}":   (*visit).itemPage,
		"list/{kind}":  (*visit).listPage,
		"review":       (*visit).reviewPage,
		"company":      (*visit).companyPage,
		"agents":       (*visit).agentsPage,
		"tell":         (*visit).tellPage,
		"forms/{name}": (*visit).formPage,
		"gap":          (*visit).gapPage,
		"board":        (*visit).boardPage,
		"ledger":       (*visit).ledgerPage,
		"ledger/{seq}": (*visit).recordPage,
		"": func(*visit) (page, error) {
			return page{}, govern.Refuse(govern.NotFound, "the console has no such page")
		},
	} {
		mux.HandleFunc("GET "+Path+pattern, c.signedIn(func(w http.ResponseWriter, v *visit) error { return v.show(w, show) }))
	}
	mux.HandleFunc("GET "+Path+"export", c.signedIn(c.export))
	mux.HandleFunc("GET "+Path+"static/{version}/{file}", ServeStatic)
	c.mountDownloads(mux)
	c.mountSigning(mux)
	c.mountEnrolment(mux)

	bridgeRoutes.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	bridgeRoutes.Handle(Path, c.guard(mux))
}

func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		// Another site may link to a page, as a notice in a chat does, and do nothing else.
		followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" && r.URL.Path != Path+"export"
		if site := r.Header.Get("Sec-Fetch-Site"); (site == "cross-site" || site == "same-site") && !followsLink {
			web.WriteAnswer(w, govern.Answer{Refusal: govern.Refuse(govern.Forbidden, "requests from other sites' pages are refused")})
			return
		}
		if host := PasskeyHost(r.Host); host != r.Host && r.Method == http.MethodGet && c.Bridge.PublicURL == nil {
			http.Redirect(w, r, "http://"+host+r.URL.RequestURI(), http.StatusFound)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// PasskeyHost spells a loopback address as localhost, since a passkey cannot belong to an IP address.
func PasskeyHost(hostPort string) string {
	if host, port, _ := net.SplitHostPort(hostPort); host == "127.0.0.1" || host == "::1" {
		return net.JoinHostPort("localhost", port)
	}
	return hostPort
}

func (c *Console) engine() *govern.Engine { return c.Bridge.Board.Engine }

// signedIn serves members, and shows anyone else the sign-in page in place, so that a link survives signing in.
func (c *Console) signedIn(serve func(http.ResponseWriter, *visit) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call, err := c.engine().View(r.Context())
		if err == nil {
			err = c.Bridge.Tokens.ResumeSession(call, c.session(r))
		}
		switch {
		case govern.AsRefusal(err) != nil:
			c.renderDoor(w, r, http.StatusUnauthorized, signInDoor)
			return
		case err == nil:
			member, _ := call.Policy.Member(call.Caller().Name)
			err = serve(w, &visit{Call: call, console: c, request: r, member: member})
		}
		if err != nil {
			c.fail(w, r, err)
		}
	}
}

// frame is what surrounds every page.
type frame struct {
	page
	Member   policy.Member
	Company  govern.Company
	Switch   action
	Waiting  []entry
	Practice bool
	Ledger   string
	// Version changes with every record, and Now is the database's clock.
	Version string
	Now     int64
}

func (v *visit) show(w http.ResponseWriter, build func(*visit) (page, error)) error {
	head, err := ledger.ReadHead(v.Context(), v.DB())
	if err != nil {
		return err
	}
	version := strconv.FormatInt(head.Size, 10)
	if v.request.Header.Get("Bylaw-Version") == version {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	status := http.StatusOK
	shown, err := build(v)
	if refusal := govern.AsRefusal(err); refusal != nil {
		status, shown = web.Status(refusal.Code), page{Template: "problem", Title: label(string(refusal.Code)), Body: refusal.Reason}
	} else if err != nil {
		return err
	}
	waiting, isInbox := shown.Body.(*inbox)
	if !isInbox {
		if waiting, err = v.readInbox(); err != nil {
			return err
		}
	}
	return render(w, status, shown.Template, frame{
		page: shown, Member: v.member, Company: v.Company, Switch: pauseSwitch(v.Company), Waiting: waiting.Mine,
		Practice: v.console.Practice != nil, Ledger: v.LedgerID(), Version: version, Now: v.Now.UnixMilli(),
	})
}

// fail keeps a fault's cause for the log.
func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return
	}
	mark := rand.Text()[:8]
	c.Log.Error("a console page failed", "route", r.Pattern, "mark", mark, "error", err)
	if ledger.IsOutage(err) {
		http.Error(w, "The database did not answer. Try again in a moment.", http.StatusServiceUnavailable)
		return
	}
	http.Error(w, "bylaw could not show this page. Its log names the cause under "+mark+".", http.StatusInternalServerError)
}
