package verify

// notes are the kinds of evidence that inform a reader and allow nothing, so
// that no rule has anything to check in them.
var notes = []string{
	"issued",     // whom a token was made for
	"call_count", // calls that were counted instead of recorded
}
