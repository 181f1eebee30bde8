package bench

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/bylaw/bylaw/internal/cli/sandbox/forum"
)

// serveForum serves the sandbox's forum, which checks every signature, through
// a function of the scenario's own. It returns the settings that post there.
func (b *bench) serveForum(through func(w http.ResponseWriter, r *http.Request, forum http.Handler)) (env []string, err error) {
	receiver, err := forum.New(new(bytes.Buffer))
	if err != nil {
		return nil, err
	}
	url := b.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { through(w, r, receiver) }))
	return []string{"FORUM_API_BASE=" + url + "/api", "COMPANY_FORUM_PRIVATE_KEY=" + strings.Repeat("7", 64)}, nil
}
