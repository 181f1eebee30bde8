// Package links follows symbolic links in a path, given a way to read them.
package links

import (
	"path"
	"strings"
)

// maxLinks is the most links that one path may pass through, as on Linux.
const maxLinks = 40

// Read returns the target of the link at a path that passes through no other,
// or "" and true if it cannot tell.
type Read func(path string) (target string, isLink bool)

// Resolve follows the links in an absolute path, whose end need not exist. With keepLast it stops
// at a link that ends the path. It is not sure if it met a loop, or a place that could not be read.
func Resolve(file string, keepLast bool, read Read) (resolved string, sure bool) {
	resolved, rest := "/", strings.TrimRight(file, "/")
	for followed := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, name)
		if name == "" || name == "." || name == ".." || rest == "" && keepLast {
			resolved = next
			continue
		}
		target, isLink := read(next)
		if !isLink {
			resolved = next
			continue
		}
		followed++
		if target == "" || followed > maxLinks {
			return path.Join(next, rest), false
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = strings.TrimRight(target+"/"+rest, "/")
	}
	return resolved, true
}

// Within reports whether a file is the folder or lies inside it, by their text.
func Within(file, folder string) bool {
	folder = path.Clean(folder)
	rest, inside := strings.CutPrefix(path.Clean(file), folder)
	return inside && (rest == "" || rest[0] == '/' || folder == "/")
}
