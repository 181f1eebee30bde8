package console

// Lists returns the path of the list of each registered kind, which is empty if it has none.
func Lists() map[string]string {
	paths := map[string]string{}
	for name, k := range kinds {
		paths[name] = k.Path
	}
	return paths
}

// StateWords is how a badge spells a state.
var StateWords = stateWords
