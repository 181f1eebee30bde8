package postgres

// UseNamespace lets a test stand in for a host that forbids user namespaces.
var UseNamespace = &useNamespace
