package policy

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMembersNamesMayBeInAnyOneScript(t *testing.T) {
	for _, name := range []string{"chair", "a.b@example.com", "José", "Председатель", "議長", "たなか太郎", "의장", "अध्यक्ष", "رئيس", "Πρόεδρος"} {
		require.NoError(t, CheckMemberName(name), name)
	}
	for _, name := range []string{"", "two words", "ch\u0430ir", "Jose\u0301", "ｃｈａｉｒ", "a\u200bb", "\u3164", "a:b", "a\nb", "x\u0301\u0302\u0303\u0304\u0305"} {
		require.Error(t, CheckMemberName(name), "%q", name)
	}
	for pair, alike := range map[[2]string]bool{
		{"chair", "Chair"}: true, {"chair", "сһаіг"}: true, {"Jose", "José"}: true, {"ceo", "СЕО"}: true, {"chair", "chaır"}: true,
		{"ali", "all"}: false, {"राम", "रीमा"}: false, {"José", "Josef"}: false,
	} {
		require.Equal(t, alike, NamesLookAlike(pair[0], pair[1]), pair)
	}
}
