package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify"
)

func TestAMemberDownloadsAReportAndAProof(t *testing.T) {
	f := start(t, apptest.Options{})
	payment := f.paymentInWindow("=Payee")
	require.Contains(t, f.page("reports/payments?over=600"), ",640.00,USD,'=Payee,Alerts for March,")
	require.True(t, verify.CheckProof(t.Context(), []byte(f.page("proofs/"+payment)), verify.Witnesses{Pins: f.Pins()}).Valid)

	for path, status := range map[string]int{"reports/payments?since=soon": http.StatusBadRequest, "proofs/none": http.StatusNotFound} {
		response, _ := f.request(http.MethodGet, f.url+path, "", "Cookie", f.cookie())
		require.Equal(t, status, response.StatusCode, path)
		response, _ = f.request(http.MethodGet, f.url+path, "")
		require.Equal(t, http.StatusUnauthorized, response.StatusCode, path)
	}
}
