package drive

import (
	"context"
	"encoding/json/v2"
	"errors"
	"sync"
)

// idsPerCaller keeps apart the request ids of the clients that share a server.
const idsPerCaller = 1 << 32

// Share hands a stdio client's server over to many callers, and returns how to make a client for each.
func (c *Client) Share() func() (*Client, error) {
	var mu sync.Mutex // guards callers
	callers, ended := map[int]chan []byte{}, make(chan struct{})
	go func() {
		defer close(ended)
		for {
			var answer struct {
				ID int `json:"id"`
			}
			line, err := c.output.ReadBytes('\n')
			if err != nil || json.Unmarshal(line, &answer) != nil {
				return
			}
			mu.Lock()
			answers := callers[answer.ID/idsPerCaller]
			mu.Unlock()
			if answers == nil {
				return
			}
			answers <- line
		}
	}()
	return func() (*Client, error) {
		mu.Lock()
		defer mu.Unlock()
		number, answers := len(callers)+1, make(chan []byte, 1)
		callers[number] = answers
		exchange := func(_ context.Context, request []byte) ([]byte, error) {
			// A file takes one write at a time.
			if _, err := c.input.Write(append(request, '\n')); err != nil {
				return nil, err
			}
			select {
			case line := <-answers:
				return line, nil
			case <-ended:
				return nil, errors.New("the server hung up, or wrote something that answers no call")
			}
		}
		return &Client{exchange: exchange, close: func() error { return nil }, lastID: number * idsPerCaller}, nil
	}
}
