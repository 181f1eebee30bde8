package company

import (
	"context"
	"fmt"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

// newsPerCall keeps the context small, however much has happened.
const newsPerCall = 10

type contextInput struct {
	Done        []string `json:"done,omitzero" max:"100" doc:"Ids of news that you have dealt with."`
	WaitSeconds int      `json:"wait_seconds,omitzero" min:"0" max:"55" doc:"Wait this long for news, if there is none."`
}

func (in *contextInput) Validate() error {
	for i, text := range in.Done {
		id, ok := store.ParseID(text)
		if !ok {
			return fmt.Errorf("done: %.64q is not an id", text)
		}
		in.Done[i] = id
	}
	return nil
}

// awaitNews returns once the caller has news other than what it is done with, or its wait is over.
func awaitNews(c *govern.Call, in contextInput) error {
	if in.WaitSeconds == 0 {
		return nil
	}
	_, err := govern.Once(c, "news", func(ctx context.Context) (any, error) {
		ctx, cancel := c.UntilStopping(ctx, time.Duration(in.WaitSeconds)*time.Second)
		defer cancel()
		return nil, news.Await(ctx, c.Tx, c.Caller(), func() (bool, error) {
			_, found, err := news.Pending(c.Tx, c.Caller(), news.Filter{Except: in.Done})
			return found, err
		})
	})
	return err
}

func (s *seatContext) gatherNews(c *govern.Call, in contextInput) (err error) {
	if len(in.Done) > 0 {
		news.Dismiss(c, c.Caller(), in.Done...)
	}
	s.News, s.MoreNews, err = news.Pending(c.Tx, c.Caller(), news.Filter{Limit: newsPerCall, Except: in.Done})
	return err
}
