package work

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/govern/news"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func init() { register(rockCreate, rockUpdate, rockList) }

// Rock is one of a quarter's few priorities.
type Rock struct {
	ID          string    `json:"id"`
	State       string    `json:"state"`
	Title       string    `json:"title"`
	Description string    `json:"description,omitzero"`
	Owner       string    `json:"owner"`
	Quarter     Quarter   `json:"quarter"`
	Note        string    `json:"note,omitzero"`
	Details     args.Free `json:"details,omitzero"`
	CreatedBy   string    `json:"created_by,omitzero"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	Revised
}

// Rocks holds the rocks, by owner and, as their parent, by quarter.
var Rocks = store.Table[Rock]{
	Kind: "rock", States: []string{"on_track", "off_track", "done", "dropped"},
	Counter: (*Rock).counter,
	Index: func(r *Rock) store.Meta {
		return store.Meta{ID: r.ID, State: r.State, Owner: r.Owner, Parent: string(r.Quarter)}
	},
}

func (r *Rock) news() news.News {
	return news.News{Kind: news.Rock, ItemID: r.ID, State: r.State, Title: r.Title, Reason: r.Note}
}

// Quarter is a calendar quarter, spelled as 2030-Q1.
type Quarter string

var (
	yearFirst    = regexp.MustCompile(`^(?P<year>\d{4})[-/ ]?Q(?P<quarter>[1-4])$`)
	quarterFirst = regexp.MustCompile(`^Q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})$`)
)

// UnmarshalText also reads 2030Q1 and Q1 2030.
func (q *Quarter) UnmarshalText(text []byte) error {
	spelling := strings.ToUpper(string(text))
	for _, form := range []*regexp.Regexp{yearFirst, quarterFirst} {
		if spelling == "" || form.MatchString(spelling) {
			*q = Quarter(form.ReplaceAllString(spelling, "${year}-Q${quarter}"))
			return nil
		}
	}
	return errors.New(`must be a quarter, such as "2030-Q1"`)
}

// QuarterOf returns the quarter that a time falls in, in UTC.
func QuarterOf(t time.Time) Quarter {
	year, month, _ := t.UTC().Date()
	return Quarter(fmt.Sprintf("%d-Q%d", year, (month+2)/3))
}

type rockCreateInput struct {
	Title       string    `json:"title" max:"200"`
	Owner       string    `json:"owner,omitzero" max:"32" doc:"The one seat that answers for it; yours if left out."`
	Quarter     Quarter   `json:"quarter,omitzero" doc:"Such as 2030-Q1; the present one if left out."`
	Description string    `json:"description,omitzero" doc:"How anyone can tell that it is done."`
	Details     args.Free `json:"details,omitzero" max:"16384" doc:"Anything particular to your business."`
}

var rockCreate = govern.Define(govern.Spec{
	Name: "rock_create", MembersMayPropose: true,
	Explain:     govern.Means("plan", "Make %s a priority of the quarter", "title", ""),
	Description: "Set a rock: one of the few priorities of a quarter, with one owner. It starts on track.",
}, func(c *govern.Call, in rockCreateInput) (*Rock, error) {
	rock := &Rock{
		ID: store.NewID(), State: "on_track", Title: in.Title, Description: in.Description, Details: in.Details,
		Owner: cmp.Or(in.Owner, c.Caller().Name), Quarter: cmp.Or(in.Quarter, QuarterOf(c.Now)), CreatedBy: c.Caller().String(), CreatedAt: c.Now, UpdatedAt: c.Now,
	}
	if err := checkSeat(c, "owner", rock.Owner); err != nil {
		return nil, err
	}
	c.About(rock.ID)
	return rock, errors.Join(Rocks.Insert(c.Tx, rock), tell(c, news.Add, rock.news(), rock.Owner))
})

type rockUpdateInput struct {
	govern.ByID
	State   string    `json:"state,omitzero" enum:"on_track,off_track,done,dropped"`
	Note    *string   `json:"note,omitzero" doc:"Where it stands, and why."`
	Owner   string    `json:"owner,omitzero" max:"32" doc:"Only the integrator may change it."`
	Details args.Free `json:"details,omitzero" max:"16384" doc:"Replaces the present details."`
}

var rockUpdate = govern.Define(govern.Spec{
	Name: "rock_update", Overwrites: true, Replaces: true, DerivedFields: []string{"revisions"},
	Description: "Say where a rock stands. For its owner and the integrator.",
}, func(c *govern.Call, in rockUpdateInput) (*Rock, error) {
	rock, err := Rocks.Get(c.Tx, in.ID)
	if err != nil {
		return nil, err
	}
	c.About(rock.ID)
	formerOwner := rock.Owner
	if err := errors.Join(requireOwner(c, rock.Owner, "change this rock"), reassign(c, &rock.Owner, in.Owner)); err != nil {
		return nil, err
	}
	rock.State, rock.UpdatedAt = cmp.Or(in.State, rock.State), c.Now
	was := edit{}
	was.set("note", &rock.Note, *cmp.Or(in.Note, &rock.Note))
	if !in.Details.IsZero() {
		if !rock.Details.IsZero() && rock.Details.String() != in.Details.String() {
			was["details"] = rock.Details.String()
		}
		rock.Details = in.Details
	}
	if err := rock.keep(c, rock.ID, was); err != nil {
		return nil, err
	}
	news.Settle(c, c.Caller(), rock.ID)
	return rock, errors.Join(Rocks.Put(c.Tx, rock), tellOwners(c, rock.news(), rock.Owner, formerOwner))
})

type rockListInput struct {
	ID      string  `json:"id,omitzero" max:"64" doc:"Only this rock, with pages of its revisions."`
	State   string  `json:"state,omitzero" enum:"on_track,off_track,done,dropped"`
	Owner   string  `json:"owner,omitzero" max:"32"`
	Quarter Quarter `json:"quarter,omitzero" doc:"Such as 2030-Q1."`
	govern.Dates
	store.Paging
}

var rockList = govern.Define(govern.Spec{
	Name: "rock_list", Read: true, Description: "List rocks, the priorities of each quarter.",
}, func(c *govern.Call, in rockListInput) (store.Page[Rock], error) {
	return listRevised(c, &Rocks, in.ID, in.Narrow(c, store.Query{Paging: in.Paging, States: store.In(in.State), Owner: in.Owner, Parent: string(in.Quarter)}))
})
