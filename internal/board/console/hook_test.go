package console_test

import (
	"testing"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/testing/apptest"
)

func TestMembersReadAHooksCommandAndEdit(t *testing.T) {
	f := start(t, apptest.Options{})
	command := f.Refused(govern.Pending, "delivery", "host__shell", apptest.Args{"command": "make && git push", "cwd": "/srv/app"})
	f.reads("items/"+command.ProposalID, `"git push": it publishes`, "Command make && git push", "Folder /srv/app", "What it would do", "git push runs git")
	edit := f.Refused(govern.Pending, "delivery", "host__write", apptest.Args{"paths": []string{"/etc/motd"}, "diff": "-old\n+<b>new</b>\n", "cwd": "/srv/app"})
	f.reads("items/"+edit.ProposalID, "outside the project", "Files /etc/motd", "Change -old +<b>new</b>")
}
