package args

import (
	"encoding/json/jsontext"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/rules/money"
)

type paging struct {
	Limit int `json:"limit,omitempty" min:"1" max:"200" doc:"How many."`
}

type line struct {
	Label string `json:"label"`
	Count uint8  `json:"count,omitzero"`
}

type input struct {
	Title string `json:"title" max:"10"`
	paging
	State   string            `json:"state,omitzero" enum:"open,closed"`
	Note    *string           `json:"note,omitzero"`
	Urgent  bool              `json:"urgent,omitzero"`
	Score   float64           `json:"score,omitzero"`
	Serial  int64             `json:"serial,omitzero"`
	Amount  money.Amount      `json:"amount,omitzero" min:"0" doc:"The price"`
	Due     time.Time         `json:"due,omitzero"`
	Owner   uuid.UUID         `json:"owner,omitzero"`
	Lines   []line            `json:"lines,omitzero" max:"2"`
	Refs    map[string]string `json:"refs,omitzero" min:"1"`
	Details Free              `json:"details,omitzero"`
}

func (in *input) Validate() error {
	if in.Urgent && in.State == "closed" {
		return errors.New("what is closed is not urgent")
	}
	return nil
}

func decode(raw string) (string, error) {
	object, err := Parse([]byte(raw))
	if err != nil {
		return "", err
	}
	_, text, err := Decode[input](object)
	return string(text), err
}

func TestSpellingsOfOneMeaningHashAlike(t *testing.T) {
	for want, spellings := range map[string][]string{
		`"limit":5,`:                       {`"limit":5`, `"limit":"5"`, `"limit":5.0`, `"limit": 0.5e1`},
		``:                                 {`"limit":null`, `"state":""`, `"urgent":"False"`, `"score":-0.0`, `"amount":"0.000"`},
		`"note":"",`:                       {`"note":""`},
		`"lines":[],`:                      {`"lines":[]`, `"lines":"[ ]"`},
		`"score":0.1,`:                     {`"score":0.10`, `"score":"1e-1"`},
		`"amount":"19.90",`:                {`"amount":19.9`, `"amount":"19.900"`},
		`"amount":"9007199254740993.00",`:  {`"amount":"9007199254740993"`},
		`"due":"2030-01-31T00:00:00Z",`:    {`"due":"2030-01-31"`, `"due":"2030-01-31T02:00:00.000+02:00"`, `"due":"2030-01-31 00:00z"`},
		`"lines":[{"label":"é"}],`:         {`"lines":[{"count":0,"label":"\u00e9"}]`, `"lines":"[{\"label\":\"é\"}]"`, `"lines":["{\"label\":\"é\"}"]`},
		`"refs":{"a":"1","b":"2"},`:        {`"refs":{"b":"2","a":"1"}`},
		`"details":{"a":[1,{}],"b":null},`: {`"details":{"b":null, "a":[1.0,{ }]}`, `"details":" {\"a\":[1,{}],\"b\":null}"`},
	} {
		want = `{` + want + `"title":"t"}`
		for _, spelling := range spellings {
			got, err := decode(`{ "title" : "t" , ` + spelling + ` }`)
			require.NoError(t, err, spelling)
			require.Equal(t, want, got, spelling)
		}
		again, err := decode(want)
		require.NoError(t, err)
		require.Equal(t, want, again)
	}
}

func TestFaultsNameTheField(t *testing.T) {
	deep := strings.Repeat("[", 31) + strings.Repeat("]", 31)
	for member, want := range map[string]string{
		`"limit":5.9`:                           "limit: must be a whole number",
		`"limit":"abc"`:                         "limit: must be a whole number",
		`"limit":"0x10"`:                        "limit: must be a whole number",
		`"limit":0`:                             "limit: must be at least 1",
		`"limit":201`:                           "limit: must be at most 200",
		`"limit":1,"Limit":9`:                   "Limit: is not a known argument; those are title, limit,",
		`"limit":1,"\u006cimit":9`:              "limit: is given twice",
		`"serial":"9007199254740993"`:           "serial: has more digits",
		`"serial":1e18`:                         "serial: is out of range",
		`"amount":9007199254740993`:             "amount: has more digits than a JSON number keeps; send it as a string",
		`"amount":"1,000"`:                      "amount: must be a plain decimal",
		`"amount":-1`:                           "amount: must be at least 0",
		`"score":"NaN"`:                         "score: must be a number",
		`"score":1e-999`:                        "score: has more digits",
		`"state":"Open"`:                        "state: must be one of open, closed",
		`"urgent":1`:                            "urgent: must be true or false",
		`"note":7`:                              "note: must be a string",
		`"note":"a\u0000"`:                      "note: must not contain a NUL",
		`"note":"\ud800"`:                       "note: is not valid JSON",
		"\"note\":\"\xff\"":                     "note: is not valid JSON: invalid UTF-8",
		`"due":"2030-01-31T10:00:00"`:           "due: must be a time with its zone",
		`"due":"01/02/2030"`:                    "due: must be a time with its zone",
		`"owner":"x"`:                           "owner: invalid uuid",
		`"lines":[{"label":"a"},{}]`:            "lines.1.label: is required",
		`"lines":[{"label":" "}]`:               "lines.0.label: must not be blank",
		`"lines":[{"label":"a","count":256}]`:   "lines.0.count: is out of range",
		`"refs":{}`:                             "refs: must not be empty",
		`"refs":{"a":null}`:                     "refs.a: must be a string",
		`"details":[]`:                          "details: must be an object",
		`"details":"{\"a\":1,\"a\":2}"`:         "details.a: is given twice",
		`"details":"{}\u00a0"`:                  "details: is not valid JSON",
		`"details":"{} {}"`:                     "details: is not valid JSON",
		`"details":{"a":[0.12345678901234567]}`: "details.a.0: has more digits",
		`"details":{"a":` + deep + `}`:          "is nested more than 32 levels deep",
		`"details":"{\"a\":` + deep + `}"`:      "is nested more than 32 levels deep",
		`"urgent":true,"state":"closed"`:        "what is closed is not urgent",
	} {
		_, err := decode(`{"title":"t",` + member + `}`)
		require.ErrorContains(t, err, want, member)
	}
	for raw, want := range map[string]string{
		``:                        "title: is required",
		`null`:                    "title: is required",
		`[]`:                      "arguments: must be an object",
		`{"title":"t"`:            "arguments: is not valid JSON: it ends too soon",
		`{"title":"ééééééééééé"}`: "title: must have at most 10 characters",
	} {
		_, err := decode(raw)
		require.EqualError(t, err, want, raw)
	}
	_, err := decode(`{"title":"t","details":{"a":` + deep[1:len(deep)-1] + `}}`)
	require.NoError(t, err, "32 levels")
}

func TestTakeRemovesAMember(t *testing.T) {
	object, err := Parse([]byte(`"{\"b\": 1.0, \"seat_token\": \"secret\", \"a\": {\"seat_token\": 1}}"`))
	require.NoError(t, err)
	token, found := object.Take("seat_token")
	require.True(t, found)
	require.Equal(t, `"secret"`, string(token))
	_, found = object.Take("seat_token")
	require.False(t, found)
	require.Equal(t, `{"a":{"seat_token":1},"b":1}`, string(object.Canonical()))
}

func TestSchema(t *testing.T) {
	require.Equal(t, `{"type":"object","properties":{},"additionalProperties":false}`, string(Schema(reflect.TypeFor[struct{}]())))

	want := jsontext.Value(`{"type":"object","properties":{
		"title":{"type":"string","maxLength":10},
		"limit":{"type":"integer","description":"How many.","minimum":1,"maximum":200},
		"state":{"type":"string","enum":["open","closed"]},
		"note":{"type":"string"}, "urgent":{"type":"boolean"}, "score":{"type":"number"}, "serial":{"type":"integer"},
		"amount":{"type":"string","description":"The price. A decimal such as \"1250.00\"."},
		"due":{"type":"string","description":"An RFC 3339 time, or a date (its start in UTC)."},
		"owner":{"type":"string"},
		"lines":{"type":"array","maxItems":2,"items":{"type":"object",
			"properties":{"label":{"type":"string"},"count":{"type":"integer"}},"required":["label"],"additionalProperties":false}},
		"refs":{"type":"object","properties":{},"additionalProperties":{"type":"string"}},
		"details":{"type":"object","properties":{}},
		"label":{"type":"string"}, "count":{"type":"integer"}
	},"required":["title","label"],"additionalProperties":false}`)
	require.NoError(t, want.Compact())
	require.Equal(t, string(want), string(Schema(reflect.TypeFor[input](), reflect.TypeFor[paging](), reflect.TypeFor[line]())))
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"title":"t","limit":"5","amount":1.5,"due":"2030-01-31","refs":{"😀":"a","דּ":"b"},"score":1e21}`)
	f.Add(`{"title":"t","lines":"[{\"label\":\"a\"}]","details":{"b":[1e-7,null],"a":"\u0000"}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		first, err := decode(raw)
		if err != nil {
			return
		}
		require.Equal(t, first, string(integers{}.canonical([]byte(first))), "the result is canonical")
		second, err := decode(first)
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}

func BenchmarkParseAndDecode(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := decode(`{"title":"Churn up","note":"Three accounts left this week.","state":"open"}`); err != nil {
			b.Fatal(err)
		}
	}
}
