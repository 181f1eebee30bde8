package policy

// ConsentTool gives a seat to a client that signs in by OAuth.
const ConsentTool = "oauth_consent"

// ConsentClass is its lowest class. Were one member enough, that member's key could
// make itself a seat, and then approve whatever the seat asks for.
const ConsentClass = 3
