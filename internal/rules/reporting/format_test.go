package reporting_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/reporting"
)

func TestTextInACSVStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "＝1": "'＝1",
		"\t=1": "'<U+0009>=1", "a\r\n=1": "a<U+000D><U+000A>=1", `a;=1;" +2`: `a;'=1;'" +2`,
		"007": "'007", "1e5": "'1e5", "1-2": "'1-2", "MAR-27": "'MAR-27", "TRUE": "'TRUE",
		`Café "A", Ltd`: `Café "A", Ltd`, "March hosting": "March hosting", "": "",
	} {
		row := &reporting.Row{
			AskedBy: text, Who: text, Why: text, What: text, Tool: text, ProposalID: text, ApprovedBy: []string{text}, Reasons: []string{text},
			Payment: &reporting.Payment{Currency: text, Payee: text, Memo: text, SourceRef: text, Budget: text},
		}
		for _, kind := range []string{reporting.Payments, reporting.Approvals} {
			var file strings.Builder
			require.NoError(t, (&reporting.Report{Kind: kind, Rows: []*reporting.Row{row}}).WriteCSV(&file))
			lines, err := csv.NewReader(strings.NewReader(file.String())).ReadAll()
			require.NoError(t, err)
			require.Len(t, lines, 2)
			require.Equal(t, want, lines[1][slices.Index(lines[0], "payee")])
			for i, cell := range lines[1] {
				require.Contains(t, []string{want, "", "0", "0.00"}, cell, lines[0][i])
			}
		}
	}
}
