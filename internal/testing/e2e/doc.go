// Package e2e tests bylaw as its users meet it: real processes, a real Postgres
// and Temporal, and other people's clients. The test binary runs itself as bylaw,
// so the Temporal server is linked once. harness_test.go has the helpers.
//
// To write the histories in workflows/testdata that a test ends with:
//
//	go test ./internal/testing/e2e -run NAME -save-histories
package e2e
