package gateway

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUpstreamCallsMeaningNamesItsTargetAndItsEdits(t *testing.T) {
	edit := withArguments(explainAction("files__edit"), []byte(`{"edits":[{"newText":"a\nc\n","oldText":"a\nb\n"}],"path":"/srv/x"}`))
	require.Equal(t, "Run edit on the server files: “/srv/x”", edit.Headline.String())
	require.Equal(t, "@@ an edit @@\n a\n-b\n+c\n", edit.Passages[0].Text)
	move := withArguments(explainAction("files__move"), []byte(`{"destination":"/b","edits":7,"source":"/a"}`))
	require.Equal(t, "Run move on the server files: “/a”, “/b”", move.Headline.String())
	require.Empty(t, move.Passages)
}
