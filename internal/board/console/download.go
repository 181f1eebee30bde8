package console

import (
	"io"
	"net/http"
	"time"

	"github.com/bylaw/bylaw/internal/company/audit"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// mountDownloads serves reports/payments and reports/approvals as CSV, with the filters
// of `bylaw report` in the query, and proofs/ID for a proposal or a payment.
func (c *Console) mountDownloads(mux *http.ServeMux) {
	for pattern, serve := range map[string]func(http.ResponseWriter, *visit) error{"reports/{kind}": downloadReport, "proofs/{id}": c.downloadProof} {
		mux.HandleFunc("GET "+Path+pattern, c.signedIn(func(w http.ResponseWriter, v *visit) error {
			err := serve(w, v)
			if govern.AsRefusal(err) == nil {
				return err
			}
			return v.show(w, func(*visit) (page, error) { return page{}, err })
		}))
	}
}

func attach(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}

func downloadReport(w http.ResponseWriter, v *visit) error {
	report, err := audit.ReportFromURL(v.Call, v.request.PathValue("kind"), v.request.URL.Query())
	if err != nil {
		return err
	}
	attach(w, "text/csv; charset=utf-8", report.Kind+"-"+v.Now.In(v.Policy.Location()).Format(time.DateOnly)+".csv")
	// Without a byte order mark, Excel reads the file in the machine's own encoding.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	return report.WriteCSV(w)
}

func (c *Console) downloadProof(w http.ResponseWriter, v *visit) error {
	proven, err := c.Prover.Prove(v.Call, v.request.PathValue("id"))
	if err != nil {
		return err
	}
	id, _ := store.ParseID(v.request.PathValue("id"))
	attach(w, "application/json", "proof-"+id+".json")
	_, err = io.WriteString(w, proven.File)
	return err
}
