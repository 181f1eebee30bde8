package console_test

import (
	"testing"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestMembersReadAHooksCommandAndEdit(t *testing.T) {
	f := start(t, apptest.Options{})
	command := f.Refused(govern.Pending, "delivery", "host__shell", apptest.Args{"command": "make && git push", "cwd": "/srv/app"})
	f.reads("items/"+command.ProposalID, "make && git push", "Folder", "/srv/app", `"git push": it publishes`)
	edit := f.Refused(govern.Pending, "delivery", "host__write", apptest.Args{"paths": []string{"/etc/motd"}, "diff": "-old\n+<b>new</b>\n", "cwd": "/srv/app"})
	f.reads("items/"+edit.ProposalID, "/etc/motd", "-old", "+<b>new</b>", "outside the project")
}
