package authority

import "time"

// ClientReportWindow is how long after permitting an action bylaw takes a report of it.
const ClientReportWindow = 24 * time.Hour

// ClientReport is a client's word that it took an action which bylaw had permitted. bylaw did not see it happen.
type ClientReport struct {
	Tool string `json:"tool"`
	// Outcome is success, failure, or finished where the client does not say which.
	Outcome string `json:"outcome"`
}

// Kind implements Evidence.
func (ClientReport) Kind() string { return "client_report" }
