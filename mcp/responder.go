package mcp

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// maxQueuedEvents is how far a client may fall behind before messages are dropped.
const maxQueuedEvents = 100

// keepAliveInterval is below the minute for which NGINX bears silence, and the five of Node's fetch.
const keepAliveInterval = 25 * time.Second

// responder answers one request: with plain JSON, or with a stream of server-sent
// events once there is a message to send ahead of the response.
type responder struct {
	w http.ResponseWriter

	mu      sync.Mutex    // guards the rest
	events  chan []byte   // nil until the stream opens
	written chan struct{} // closed when the last event is written
	closed  bool
}

// send queues a one-line JSON-RPC message, and reports whether it could. It never
// blocks, and any goroutine may call it, also after the response.
func (r *responder) send(message []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return false
	}
	if r.events == nil {
		r.events, r.written = make(chan []byte, maxQueuedEvents), make(chan struct{})
		go r.stream()
	}
	select {
	case r.events <- message:
		return true
	default:
		return false
	}
}

// keepAlive sends a comment at each interval until the response, also to a client that asked for no progress.
func (r *responder) keepAlive(interval time.Duration) (stop func()) {
	first := time.AfterFunc(interval, func() {
		for r.send(nil) {
			time.Sleep(interval)
		}
	})
	return func() { first.Stop() }
}

func (r *responder) stream() {
	defer close(r.written)
	r.w.Header().Set("Content-Type", "text/event-stream")
	r.w.Header().Set("Cache-Control", "no-cache")
	for message := range r.events {
		r.writeEvent(message)
	}
}

func (r *responder) writeEvent(message []byte) {
	if message == nil {
		fmt.Fprint(r.w, ":\n\n")
	} else {
		fmt.Fprintf(r.w, "event: message\ndata: %s\n\n", message)
	}
	_ = http.NewResponseController(r.w).Flush() // a client that has gone needs no answer
}

// close waits until all that is queued is written, and reports whether a stream is open.
func (r *responder) close() (streaming bool) {
	r.mu.Lock()
	if r.events != nil && !r.closed {
		close(r.events)
	}
	r.closed = true
	written := r.written
	r.mu.Unlock()
	if written != nil {
		<-written
	}
	return written != nil
}

// respond writes the last message, if there is one. An open stream has had its status.
func (r *responder) respond(status int, response []byte) {
	switch streaming := r.close(); {
	case streaming:
		r.writeEvent(response)
	case response == nil:
		r.w.WriteHeader(status)
	default:
		r.w.Header().Set("Content-Type", "application/json")
		r.w.Header().Set("Content-Length", strconv.Itoa(len(response)+1))
		r.w.WriteHeader(status)
		_, _ = r.w.Write(append(response, '\n')) // a client that has gone needs no answer
	}
}
