package hiring

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"net/url"

	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/policy"
)

// OwnCard is the card of one of the company's faces.
type OwnCard struct {
	Face     string         `json:"face"`
	Card     jsontext.Value `json:"card"`
	CardHash string         `json:"card_hash"`
	// Path is where a signed card is published, beside /mcp.
	Path string `json:"path,omitzero"`
}

var ownCards = store.Table[OwnCard]{Kind: "card", Index: func(own *OwnCard) store.Meta { return store.Meta{ID: ownCardID(own.Face)} }}

func ownCardID(face string) string { return (&store.Table[OwnCard]{Kind: "card"}).NamedID(face) }

type faceInput struct {
	Face string `json:"face" max:"64" doc:"One of cards.faces in the policy, such as research."`
}

func buildFace(c *govern.Call, face string) (*card.Card, error) {
	built, err := card.Build(c.Policy.Cards, face)
	if err != nil {
		return nil, govern.Refuse(govern.Invalid, "face: %v", err)
	}
	return built, nil
}

func buildCard(c *govern.Call, in faceInput) (*OwnCard, error) {
	built, err := buildFace(c, in.Face)
	if err != nil {
		return nil, err
	}
	return &OwnCard{Face: in.Face, Card: built.JSON, CardHash: built.Hash}, nil
}

func (o *Office) signCard(c *govern.Call, in faceInput) (*OwnCard, error) {
	built, err := buildFace(c, in.Face)
	if err != nil {
		return nil, err
	}
	signed, err := o.Signer.Sign(built)
	if err != nil {
		return nil, err
	}
	own := &OwnCard{Face: in.Face, Card: signed.JSON, CardHash: signed.Hash, Path: "/cards/" + url.PathEscape(in.Face) + card.WellKnownPath}
	c.About(ownCardID(in.Face))
	return own, ownCards.Put(c.Tx, own)
}

// Publish adds the routes that anyone may read: the key, and the signed cards.
func (o *Office) Publish(routes *http.ServeMux) {
	routes.HandleFunc("GET /.well-known/jwks.json", func(w http.ResponseWriter, _ *http.Request) {
		writePublic(w, card.KeySet{Keys: []policy.PublicKey{o.Signer.Public}})
	})
	routes.HandleFunc("GET /cards/{face}"+card.WellKnownPath, o.serveCard)
	routes.HandleFunc("GET "+card.WellKnownPath, o.serveCard)
}

// serveCard serves a face's card or, with none named, that of the face that was signed first.
func (o *Office) serveCard(w http.ResponseWriter, r *http.Request) {
	var signed []*OwnCard
	view, err := o.Engine.View(r.Context())
	if err == nil {
		signed, err = ownCards.All(view.Tx, store.Query{OldestFirst: true})
	}
	if err != nil {
		http.Error(w, "the cards cannot be read just now", http.StatusServiceUnavailable)
		return
	}
	for _, own := range signed {
		if _, kept := view.Policy.Cards.Faces[own.Face]; kept && (r.PathValue("face") == "" || r.PathValue("face") == own.Face) {
			writePublic(w, own.Card)
			return
		}
	}
	http.Error(w, "no such card has been signed; card_sign publishes one", http.StatusNotFound)
}

func writePublic(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "max-age=60")
	_ = json.MarshalWrite(w, body) // a client that has gone needs no answer
}
