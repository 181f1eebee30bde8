package authority

// OAuth asks the board on behalf of whoever is at the sign-in page. It can ask for nothing else.
var OAuth = System("oauth")

// Consent is the evidence that a client which signs in by OAuth was given a credential.
type Consent struct {
	Seat string `json:"seat"`
	// Origin is where the client receives its authorization code.
	Origin string `json:"origin"`
}

// Kind implements Evidence.
func (Consent) Kind() string { return "consent" }

// Subject is the line of it that members sign.
func (c Consent) Subject() string { return "seat " + c.Seat + " for " + c.Origin }
