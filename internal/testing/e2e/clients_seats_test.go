package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

// scriptedRun is the model's side of one run. It remembers nothing of any other.
type scriptedRun struct {
	t     *testing.T
	model *scriptedModel
	// request is the client's first, which holds the prompt.
	request string
}

var promptedSeat = regexp.MustCompile(`You hold the (\w+) seat`)

// serveSeats plays the model to any number of clients. Each new conversation is played by its seat's script.
func serveSeats(t *testing.T, scripts map[string]func(*scriptedRun)) (url string) {
	var playing sync.WaitGroup
	var models sync.Map // by seat, which has one run at a time
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the model refuses what is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		model := &scriptedModel{calls: make(chan toolUse, 1), results: make(chan string, 1)}
		var request modelRequest
		seat := promptedSeat.FindSubmatch(body)
		switch {
		case seat == nil || json.Unmarshal(body, &request) != nil || len(request.Tools) == 0:
			close(model.calls)
		case slices.ContainsFunc(modelAPIs, func(api modelAPI) bool { return bytes.Contains(body, []byte(api.resultMark)) }):
			known, _ := models.Load(string(seat[1]))
			model = known.(*scriptedModel)
		default:
			models.Store(string(seat[1]), model)
			playing.Go(func() {
				defer close(model.calls)
				if script := scripts[string(seat[1])]; assert.NotNil(t, script, "%s has nothing to do, and was started", seat[1]) {
					script(&scriptedRun{t, model, string(body)})
				}
			})
		}
		model.serve(t, w, r)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close(); playing.Wait() })
	return server.URL
}

// try calls a tool through the client, and again for as long as bylaw is away.
func (r *scriptedRun) try(tool string, arguments args) (envelope drive.Envelope) {
	arguments["idempotency_key"] = rand.Text()
	for range 10 {
		r.model.calls <- toolUse{tool, arguments}
		select {
		case result := <-r.model.results:
			if envelope, found := envelopeIn(result); found && (envelope.Error == nil || envelope.Error.Code != "BUSY") {
				return envelope
			}
			r.t.Logf("%s gave %s", tool, result)
		case <-r.t.Context().Done():
			runtime.Goexit()
		}
	}
	r.t.Errorf("%s never got an answer", tool)
	runtime.Goexit()
	return envelope
}

// envelopeIn finds bylaw's answer in a client's message to its model.
func envelopeIn(message string) (envelope drive.Envelope, found bool) {
	for tokens := jsontext.NewDecoder(strings.NewReader(message)); ; {
		token, err := tokens.ReadToken()
		if err != nil {
			return envelope, false
		}
		if _, rest, isObject := strings.Cut(token.String(), "{"); isObject && token.Kind() == '"' {
			err = json.UnmarshalDecode(jsontext.NewDecoder(strings.NewReader("{"+rest)), &envelope)
			if err == nil && (envelope.Result != nil || envelope.Error != nil) {
				return envelope, true
			}
		}
	}
}

// answer is whatever a script needs of any tool's result.
type answer struct {
	ID     string      `json:"id"`
	ToSeat string      `json:"to_seat"`
	Title  string      `json:"title"`
	Items  []answer    `json:"items"`
	News   []news.News `json:"news"`
	Open   struct {
		Instructions []answer `json:"instructions"`
		Handoffs     []answer `json:"handoffs"`
	} `json:"open_work"`
}

// call ends the script if the tool refuses.
func (r *scriptedRun) call(tool string, arguments args) (result answer) {
	envelope := r.try(tool, arguments)
	if !assert.Nil(r.t, envelope.Error, tool) || !assert.NoError(r.t, json.Unmarshal(envelope.Result, &result)) {
		runtime.Goexit()
	}
	return result
}

// onNews deals with each piece of news, as the heartbeat's text says to.
func (r *scriptedRun) onNews(deal func(n news.News, context answer)) {
	context := r.call("get_context", args{})
	for len(context.News) > 0 {
		var done []string
		for _, n := range context.News {
			deal(n, context)
			done = append(done, n.ID)
		}
		context = r.call("get_context", args{"done": done})
	}
}

// withClients returns the program as a user has it whose claude and codex lead to the model, and know nothing of bylaw.
func (c *company) withClients(modelURL string) program {
	t, home := c.t, c.t.TempDir()
	for name, agent := range map[string]codingAgent{"claude": codingAgents[0], "codex": codingAgents[1]} {
		require.NoError(t, os.Symlink(filepath.Join(testenv.NodeTools(t), "node_modules", agent.program), filepath.Join(home, name)))
	}
	config := fmt.Sprintf("model = 'scripted'\nmodel_provider = 'scripted'\n%s\n[model_providers.scripted]\nname = 'scripted'\nbase_url = '%s/v1'\nwire_api = 'responses'\n",
		codingAgents[1].files[".codex/config.toml"], modelURL)
	require.NoError(t, os.Mkdir(filepath.Join(home, ".codex"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".codex", "config.toml"), []byte(config), 0o600))
	_, env := codingAgents[0].settings(modelURL)
	return program{c.with(append(env, "HOME="+home, "PATH="+home+":"+os.Getenv("PATH"),
		"HTTPS_PROXY="+modelURL, "HTTP_PROXY="+modelURL, "NO_PROXY=127.0.0.1,localhost")...).Program, t}
}
