package records

import (
	"regexp"
	"strings"
)

// NoVersion is the agent_version of an agent that gave no semantic version. The format requires one.
const NoVersion = "0.0.0"

// Person says who was behind a seat's call. bylaw vouches for Who and Run, which
// come from the token. The rest is what the client said of itself.
//
// Its fields are in the order of their JSON names, as those of Record are.
type Person struct {
	Client        string `json:"client,omitzero"`
	ClientVersion string `json:"client_version,omitzero"`
	Model         string `json:"model,omitzero"`
	// Run is the id of the run that the token was made for.
	Run string `json:"run,omitzero"`
	// Session is the client's conversation or connection.
	Session string `json:"session,omitzero"`
	// Who is the name of the credential that the token stems from.
	Who string `json:"who,omitzero"`
}

const versionNumber, versionLabel = `(0|[1-9]\d*)`, `(0|[1-9]\d*|\d*[a-zA-Z-][0-9a-zA-Z-]*)`

var semanticVersion = regexp.MustCompile(`^` + versionNumber + `\.` + versionNumber + `\.` + versionNumber +
	`(-` + versionLabel + `(\.` + versionLabel + `)*)?(\+[0-9a-zA-Z-]+(\.[0-9a-zA-Z-]+)*)?$`)

// AgentVersion returns a program's version as a record's agent_version.
func AgentVersion(version string) string {
	version = strings.TrimPrefix(version, "v")
	if version == "" || !semanticVersion.MatchString(version) {
		return NoVersion
	}
	return version
}

// SetPerson names the person in the record. The version and the model go where the format has a place for them.
func (r *Record) SetPerson(p Person) {
	r.AgentVersion, r.ModelID, p.Model = AgentVersion(p.ClientVersion), p.Model, ""
	if r.AgentVersion != NoVersion {
		p.ClientVersion = ""
	}
	r.ActionDetail.Person = p
}

// Person returns what SetPerson was given.
func (r *Record) Person() Person {
	p := r.ActionDetail.Person
	p.Model = r.ModelID
	if p.Client != "" && r.AgentVersion != NoVersion {
		p.ClientVersion = r.AgentVersion
	}
	return p
}
