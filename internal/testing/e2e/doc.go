// Package e2e tests bylaw as its users meet it: real processes, a real Postgres
// and Temporal, and other people's clients. It builds bylaw once, and is skipped
// under -short. harness_test.go has the helpers.
//
// To write the histories in workflows/testdata that a test ends with:
//
//	go test ./internal/testing/e2e -run NAME -save-histories
package e2e
