package wire

import (
	"fmt"
	"net/url"
	"strconv"
	"time"
)

const (
	// DefaultWait is below the minute after which many clients give a call up.
	DefaultWait = 50 * time.Second
	MaxWait     = 24 * time.Hour
)

// Wait returns how long a held call waits for the board, as the URL's ?wait=SECONDS says.
func Wait(address *url.URL) (time.Duration, error) {
	if address.RawQuery == "" {
		return DefaultWait, nil
	}
	query := address.Query()
	if !query.Has("wait") {
		return DefaultWait, nil
	}
	seconds, err := strconv.ParseUint(query.Get("wait"), 10, 32)
	wait := time.Duration(seconds) * time.Second
	if err != nil || wait > MaxWait {
		return 0, fmt.Errorf("wait in the URL must be a whole number of seconds from 0 to %.0f", MaxWait.Seconds())
	}
	return wait, nil
}
