package gateway

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bylaw/bylaw/internal/govern"
)

// longestPath is the most bytes that the kernel takes as a path.
const longestPath = 4096

// roots returns the folders that a child may take a relative path to be in: its
// working folder, and any among its arguments, as a filesystem server does.
func (c Config) roots() []string {
	if c.Command == "" {
		return nil
	}
	dir, _ := filepath.Abs(c.Dir) // without a working folder, there is nothing to find in it
	roots := []string{dir}
	for _, arg := range c.Args {
		if folder, isFolder := c.folder(arg); isFolder {
			roots = append(roots, folder)
		}
	}
	return roots
}

// folder returns the absolute path of an argument that is a folder.
func (c Config) folder(arg string) (path string, isFolder bool) {
	if path = c.expandHome(arg); !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(c.Dir, path)) // without a working folder, it is none
	}
	info, err := os.Stat(path)
	return path, err == nil && info.IsDir()
}

func (c Config) expandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return cmp.Or(c.Env["HOME"], os.Getenv("HOME")) + path[1:]
	}
	return path
}

// checkPrivate refuses arguments that name bylaw's keys, database or config. A local
// server runs as bylaw's user, so a rule that allows any read would give them away.
func (s *server) checkPrivate(arguments jsontext.Value, folders []string) error {
	if len(s.gateway.Private) == 0 {
		return nil
	}
	for texts := jsontext.NewDecoder(bytes.NewBuffer(arguments)); ; {
		token, err := texts.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // the arguments are valid JSON, so this is their end
		}
		if token.Kind() == '"' && slices.ContainsFunc(s.readings(token.String(), folders), s.gateway.isPrivate) {
			return govern.Refuse(govern.Forbidden, "an argument names a file of bylaw's own, which no upstream tool may be given").
				WithHint("No proposal can allow this. Go on without that file.")
		}
	}
}

// readings returns the absolute paths that a server may take a text for.
func (s *server) readings(text string, folders []string) (paths []string) {
	if text == "" || len(text) > longestPath {
		return nil
	}
	if scheme, _, _ := strings.Cut(text, ":"); strings.EqualFold(scheme, "file") {
		if address, err := url.Parse(text); err == nil {
			text = address.Path
		}
	}
	text = s.expandHome(text)
	if filepath.IsAbs(text) {
		paths = []string{text}
	} else {
		first, _, _ := strings.Cut(text, "/")
		for _, root := range folders {
			// Most texts are no path, and this one look shows it.
			if _, err := os.Lstat(root + "/" + first); err == nil || strings.Contains(text, "..") {
				paths = append(paths, root+"/"+text)
			}
		}
	}
	// Some programs take out "name/.." before they follow links.
	for _, path := range paths {
		if clean := filepath.Clean(path); clean != path {
			paths = append(paths, clean)
		}
	}
	return paths
}

// isPrivate reports whether a path, whose end need not exist, leads into a private place.
// Files are compared, not names, as a disk may ignore case.
func (g *Gateway) isPrivate(path string) bool {
	var private []os.FileInfo
	for _, place := range g.Private {
		if info, err := os.Stat(place); err == nil {
			private = append(private, info)
		}
	}
	// From the start, so that the cost ends with the part that exists.
	existing := ""
	for name := range strings.SplitSeq(path[1:], "/") {
		if _, err := os.Stat(existing + "/" + name); err != nil {
			break
		}
		existing += "/" + name
	}
	resolved, _ := filepath.EvalSymlinks(existing) // what has gone meanwhile is not private
	for ; filepath.IsAbs(resolved) && resolved != "/"; resolved = filepath.Dir(resolved) {
		info, err := os.Stat(resolved)
		if err == nil && slices.ContainsFunc(private, func(p os.FileInfo) bool { return os.SameFile(p, info) }) {
			return true
		}
	}
	return false
}
