package console

import (
	"bytes"
	"embed"
	"encoding/json/v2"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/printable"
)

//go:embed templates/* static
var files embed.FS

// staticVersion changes with the static files, so that browsers may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	names, _ := fs.Glob(files, "static/*")
	var contents [][]byte
	for _, name := range names {
		content, _ := files.ReadFile(name)
		contents = append(contents, content)
	}
	return canon.Hash(contents...)[:12]
})

// ServeStatic serves the file that the route's {file} names, for every page that has the console's look.
func ServeStatic(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("version") == staticVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+path.Base(r.PathValue("file")))
}

// templates holds each page with the layout and the parts. A page may replace the layout.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"static": func(name string) string { return Path + "static/" + staticVersion() + "/" + name },
		"json":   func(value any) (string, error) { text, err := json.Marshal(value); return string(text), err },
		"line":   line, "lines": lines, "tree": tree, "when": when, "clock": clock, "amount": amount, "count": count,
		"passage": passage, "ownTitle": board.OwnTitle,
		"number": number, "label": ofAnyState(label), "badge": badge, "listsOf": listsOf,
		"shows": shows, "folded": folded, "printable": printable.Line, "paymentFacts": paymentFacts, "spentURL": spentURL, "reservedURL": reservedURL, "plainly": plainly, "who": who,
		"signatures": signatures, "percent": percent, "headline": headline, "treeOf": treeOf,
	}).ParseFS(files, "templates/_*.html"))
	names, _ := fs.Glob(files, "templates/[a-z]*.html")
	pages := map[string]*template.Template{}
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// render sends a whole page or nothing, as half a proposal must never be signed.
func render(w http.ResponseWriter, status int, name string, data any) error {
	var html bytes.Buffer
	if err := templates()[name].ExecuteTemplate(&html, "layout", data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // a browser that has gone needs no page
	return nil
}

// ofAnyState lets a template give a function the state of any kind of item, each of which has its own type.
func ofAnyState[T any](show func(string) T) func(any) T {
	return func(state any) T { return show(fmt.Sprint(state)) }
}
