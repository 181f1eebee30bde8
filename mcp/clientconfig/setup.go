package clientconfig

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// UpstreamsFile is the file in bylaw's data folder that clients' servers move to.
const UpstreamsFile = "upstreams.json"

// Setup changes one client's files, and can undo that. Nothing is written before Save.
type Setup struct {
	Client *Client
	home   Home
	// dir is bylaw's data folder.
	dir     string
	journal *journal
	files   []*openFile
	// named are the servers that NameFor has been asked about.
	named []*Entry
}

// OpenSetup continues from whatever was done to this client's files before. The generic client has none.
func OpenSetup(client *Client, home Home, dataDir string) (*Setup, error) {
	s := &Setup{Client: client, home: home, dir: dataDir}
	var err error
	s.journal, err = readJournal(s.journalPath())
	return s, err
}

// Credential is the id of the one that was last made for these files, if any was.
func (s *Setup) Credential() string { return s.journal.Credential }

// SetCredential records the credential that Undo's caller is to revoke.
func (s *Setup) SetCredential(id string) { s.journal.Credential = id }

// Key returns the credential in bylaw's entry, if the client has one.
func (s *Setup) Key() (string, error) {
	file, err := s.open(s.Client.UserFile(s.home))
	if err != nil {
		return "", err
	}
	f, _ := readFields(file.get(s.Client.pathTo(EntryName)...)) // an entry that is not there has no key
	return (&Entry{fields: f}).variable(KeyVariable), nil
}

// Servers returns those that the client starts itself: the user's own, and those in the files of the project in a folder.
func (s *Setup) Servers(folder string) (own, project []*Entry, err error) {
	userFiles := s.Client.userFiles(s.home)
	for _, path := range userFiles {
		entries, err := s.entries(path)
		if err != nil {
			return nil, nil, err
		}
		for _, e := range entries {
			if e.path[0] != "projects" {
				e.Folder = folder
			}
		}
		own = append(own, entries...)
	}
	for _, relative := range s.Client.projectFiles {
		if path := filepath.Join(folder, relative); !slices.Contains(userFiles, path) {
			entries, err := s.entries(path)
			if err != nil {
				return nil, nil, err
			}
			project = append(project, entries...)
		}
	}
	if own, err = s.applyPermissions(own); err != nil {
		return nil, nil, err
	}
	project, err = s.applyPermissions(project)
	return own, project, err
}

func (s *Setup) entries(path string) ([]*Entry, error) {
	file, err := s.open(path)
	if err != nil {
		return nil, err
	}
	entries, err := file.entries(path, s.Client)
	if err != nil && !errors.Is(err, errNoServers) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return slices.DeleteFunc(entries, (*Entry).isBylaw), nil
}

// applyPermissions carries over the client's deny rules, which would not match a tool's new name,
// and leaves out a project's servers that the user has turned down.
func (s *Setup) applyPermissions(entries []*Entry) (kept []*Entry, _ error) {
	if s.Client.denyFiles == nil {
		return entries, nil
	}
	for _, e := range entries {
		isRefused := false
		for _, path := range slices.Compact(s.Client.denyFiles(s.home, e.Folder)) {
			file, err := s.open(path)
			if err != nil {
				return nil, err
			}
			for _, rule := range texts(file.get("permissions", "deny")) {
				s.Client.toolNaming.deny([]*Entry{e}, rule)
			}
			isRefused = isRefused || filepath.Base(e.File) == ".mcp.json" && slices.Contains(texts(file.get("disabledMcpjsonServers")), e.Name)
		}
		if !isRefused {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// Apply puts settings in the client's files. One that is there already changes nothing.
func (s *Setup) Apply(settings ...Setting) error {
	for _, setting := range settings {
		file, err := s.open(setting.File)
		if err != nil {
			return err
		}
		done, err := file.apply(setting)
		if err != nil {
			return fmt.Errorf("%s: %w", file.path, err)
		}
		if done != nil {
			file.edits = append(file.edits, *done)
		}
	}
	return nil
}

// NameFor returns the name that a server is to have in bylaw's file: its own, unless another server there has that.
func (s *Setup) NameFor(e *Entry, env Environment) (string, error) {
	upstreams, err := s.open(s.upstreamsPath())
	if err != nil {
		return "", err
	}
	present, err := upstreams.entries(upstreams.path, Generic)
	if err != nil && !errors.Is(err, errNoServers) {
		return "", fmt.Errorf("%s: %w", upstreams.path, err)
	}
	present = append(present, s.named...)
	for name := e.Name; ; name += "-" + s.Client.Name {
		i := slices.IndexFunc(present, func(other *Entry) bool { return other.Name == name })
		if i < 0 && upstreams.get(Generic.pathTo(name)...) == nil || i >= 0 && present[i].Resolve(env).isSame(e.Resolve(env)) {
			s.named = append(s.named, e)
			return name, nil
		}
	}
}

// Move takes a server out of the client's file and puts it in bylaw's, unless that has it already. Its name is from NameFor.
func (s *Setup) Move(e *Entry) error {
	upstreams, err := s.open(s.upstreamsPath())
	if err != nil {
		return err
	}
	from, err := s.open(e.File)
	if err != nil {
		return err
	}
	removal, err := from.remove(e.path)
	if err != nil {
		return fmt.Errorf("%s: %w", e.File, err)
	}
	from.edits = append(from.edits, *removal)

	path := Generic.pathTo(e.Name)
	originPath := append(slices.Clip(path), "movedFrom")
	if upstreams.get(path...) == nil {
		if _, err = upstreams.apply(Setting{Path: path, Value: e.text}); err == nil {
			_, err = upstreams.apply(Setting{Path: originPath, Value: e.Origin})
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", upstreams.path, err)
	}
	if upstreams.get(originPath...) != nil { // one that the user wrote there stays through an undo
		s.journal.Moved[e.Name] = upstreams.get(path...)
	}
	return nil
}

func (s *Setup) upstreamsPath() string { return filepath.Join(s.dir, UpstreamsFile) }

// Save writes the files that have changed, and returns their paths.
func (s *Setup) Save() (written []string, err error) {
	changed := slices.DeleteFunc(slices.Clone(s.files), func(f *openFile) bool { return !f.isChanged() })
	if len(changed) == 0 {
		return nil, nil
	}
	for _, file := range changed {
		if err := file.checkUntouched(); err != nil {
			return nil, err
		}
		if file.path != s.upstreamsPath() {
			s.journal.add(file)
		}
	}
	// The journal and bylaw's file come first, so a crash can leave a server in two places but never in none.
	if err := s.journal.write(s.journalPath()); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(changed, func(f *openFile) bool { return f.path == s.upstreamsPath() }); i > 0 {
		changed[0], changed[i] = changed[i], changed[0]
	}
	for _, file := range changed {
		mode := file.mode
		if file.path == s.upstreamsPath() || file.path == s.Client.UserFile(s.home) {
			mode &= 0o700 // it now holds credentials
		}
		if err := replace(file.path, file.text, mode); err != nil {
			return written, err
		}
		written = append(written, file.path)
	}
	return written, nil
}

func (s *Setup) open(path string) (*openFile, error) {
	if i := slices.IndexFunc(s.files, func(f *openFile) bool { return f.path == path }); i >= 0 {
		return s.files[i], nil
	}
	file, err := openPath(path)
	if err == nil {
		s.files = append(s.files, file)
	}
	return file, err
}
