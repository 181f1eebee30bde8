package policy

// ConsentTool gives a seat to a client that signs in by OAuth.
const ConsentTool = "oauth_consent"

// ConnectTool lets the member who proposes it make one credential for a seat.
const ConnectTool = "agent_connect"

// ConsentClass is the lowest class of both. Were one member enough, that member's key could
// make itself a seat, and then approve whatever the seat asks for.
const ConsentClass = 3
