package work

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/store"
)

func init() { register(skillPublish, skillGet, skillList) }

// Skill is one version of instructions that one seat wrote for others.
type Skill struct {
	ID          string    `json:"id"` // the same in every version
	Name        string    `json:"name"`
	Version     int       `json:"version"`
	Description string    `json:"description,omitzero"`
	Body        string    `json:"body,omitzero"`
	PublishedBy string    `json:"published_by"`
	PublishedAt time.Time `json:"published_at"`
}

// skills holds the latest version of each skill, without its body.
// Skills is every published skill.
var Skills = store.Table[Skill]{
	Kind:  "skill",
	Index: func(s *Skill) store.Meta { return store.Meta{ID: s.ID} },
}

type skillVersion struct {
	ID    string `json:"id"`
	Skill Skill  `json:"skill"`
}

var skillVersions = store.Table[skillVersion]{
	Kind: "skill_version", Unlisted: true,
	Index: func(v *skillVersion) store.Meta { return store.Meta{ID: v.ID} },
}

func skillVersionID(id string, version int) string {
	return skillVersions.NamedID(id, strconv.Itoa(version))
}

type skillPublishInput struct {
	Name        string `json:"name" max:"100"`
	Description string `json:"description,omitzero" max:"500" doc:"When to use it."`
	Body        string `json:"body" max:"100000" doc:"The instructions, in full."`
}

var skillPublish = govern.Define(govern.Spec{
	Name: "skill_publish", MembersMayPropose: true, Replaces: true,
	Explain:     govern.Means("plan", "Publish the instructions %s", "name", "Other agents will read these instructions and follow them."),
	Description: "Publish instructions for other seats, if the board approves. Publishing a name again adds a version.",
}, func(c *govern.Call, in skillPublishInput) (*Skill, error) {
	id := govern.IDOfName(&Skills, in.Name)
	latest, err := Skills.Find(c.Tx, id)
	if err != nil {
		return nil, err
	}
	latest = cmp.Or(latest, &Skill{})
	skill := &Skill{
		ID: id, Name: in.Name, Version: latest.Version + 1, Description: cmp.Or(in.Description, latest.Description),
		PublishedBy: c.Caller().String(), PublishedAt: c.Now,
	}
	version := &skillVersion{ID: skillVersionID(id, skill.Version), Skill: *skill}
	version.Skill.Body = in.Body
	c.About(id)
	return skill, errors.Join(Skills.Put(c.Tx, skill), skillVersions.Put(c.Tx, version))
})

type skillGetInput struct {
	Name    string `json:"name,omitzero" max:"100" doc:"Give this or the id."`
	ID      string `json:"id,omitzero" max:"100"`
	Version int    `json:"version,omitzero" min:"1" doc:"The latest if left out."`
}

func (in *skillGetInput) Validate() error {
	if (in.Name == "") == (in.ID == "") {
		return errors.New("give either name or id")
	}
	return nil
}

var skillGet = govern.Define(govern.Spec{
	Name: "skill_get", Read: true, Description: "Get a skill's instructions.",
}, func(c *govern.Call, in skillGetInput) (*Skill, error) {
	latest, err := govern.GetNamed(c, &Skills, in.Name+in.ID, "skill_list")
	if err != nil {
		return nil, err
	}
	if in.Version > latest.Version {
		return nil, govern.Refuse(govern.NotFound, "the skill's latest version is %d", latest.Version)
	}
	return SkillVersion(c, latest.ID, cmp.Or(in.Version, latest.Version))
})

// SkillVersion returns one version of a skill, with its body.
func SkillVersion(c *govern.Call, id string, number int) (*Skill, error) {
	version, err := skillVersions.Get(c.Tx, skillVersionID(id, number))
	if err != nil {
		return nil, err
	}
	return &version.Skill, nil
}

var skillList = govern.Define(govern.Spec{
	Name: "skill_list", Read: true, Description: "List the published skills. skill_get has their instructions.",
}, func(c *govern.Call, in store.Paging) (store.Page[Skill], error) {
	return Skills.List(c.Tx, store.Query{Paging: in})
})
