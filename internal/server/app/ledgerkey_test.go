package app_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/records/recordstest"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/app"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify"
)

func rotate(t *testing.T, c *apptest.Company) *records.Signer {
	number := c.View().KeyNumber() + 1
	next, err := c.PrepareLedgerKey(number)
	require.NoError(t, err)
	_, err = c.Engine.RotateKey(t.Context(), number)
	require.NoError(t, err)
	return next
}

func pinsOf(t *testing.T, c *apptest.Company) *records.Pins {
	pins, err := app.Pins(t.Context(), c.Pool, c.Keys)
	require.NoError(t, err)
	return pins
}

func raiseIssue(c *apptest.Company) error {
	return c.Try("growth", "issue_create", apptest.Args{"title": "The site is slow"}).Err()
}

func TestRotationsUnderLoadVerifyFromTheFirstKey(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	first := pinsOf(t, c)
	var load sync.WaitGroup
	for _, replica := range []*apptest.Company{c, c.Replica(), c.Replica()} {
		load.Go(func() {
			for range 40 {
				assert.NoError(t, raiseIssue(replica))
			}
		})
	}
	rotate(t, c)
	rotate(t, c)
	load.Wait()
	apptest.Pass[any](c, "integrator", "policy_update", apptest.Args{"policy": apptest.Args{"proposals": apptest.Args{"ttl": "48h"}}})
	last := rotate(t, c)

	for number := 1; number <= 3; number++ {
		require.NoError(t, os.Remove(filepath.Join(c.Keys.Dir, app.LedgerKeyName(number)+".pem")))
	}
	require.NoError(t, raiseIssue(c.Replica()), "the last key alone must load the policy")
	records := c.Records()
	require.Equal(t, last.KID(), records[len(records)-1].SignerKID)
	require.Len(t, pinsOf(t, c).LedgerKeys(), 4)
	for _, quick := range []bool{false, true} {
		require.Contains(t, c.VerifyWith(first, verify.Options{Quick: quick}).String(), "3 key rotations")
	}
}

func TestAReplicaWithoutTheNewKeyWritesNothingUntilItHasIt(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(c.DataDir)))
	other := *c
	other.App = &app.App{Config: c.Config}
	other.DataDir = dir
	replica := other.Replica()
	require.NoError(t, raiseIssue(replica))

	rotate(t, c)
	before := len(c.Records())
	apptest.RequireRefusal(t, govern.Busy, raiseIssue(replica))
	require.Len(t, c.Records(), before)

	require.NoError(t, os.Link(filepath.Join(c.Keys.Dir, "ledger-2.pem"), filepath.Join(replica.Keys.Dir, "ledger-2.pem")))
	require.NoError(t, raiseIssue(replica))
	c.Verify()
}

func TestARetiredKeyCannotComeBack(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	rotate(t, c)
	require.NoError(t, os.Link(filepath.Join(c.Keys.Dir, "ledger.pem"), filepath.Join(c.Keys.Dir, "ledger-3.pem")))
	_, err := c.Engine.RotateKey(t.Context(), 3)
	apptest.RequireRefusal(t, govern.Invalid, err)
	c.Verify()
}

func TestARotationNeedsTheNewKeysSignature(t *testing.T) {
	t.Parallel()
	c := apptest.New(t, apptest.Options{})
	pins := pinsOf(t, c)
	require.NoError(t, c.Engine.Do(t.Context(), authority.Operator, "key_rotate", func(call *govern.Call) error {
		rotation, err := authority.NewKeyRotation(call.LedgerID(), call.Policy.Digest, 2, pins.LedgerKeys()[0], recordstest.NewSigner())
		rotation.To.Key = recordstest.NewSigner().Public()
		call.Prove(rotation)
		return err
	}).Err())
	require.Contains(t, c.VerifyWith(pins, verify.Options{}).String(), "the new key did not sign")
}

func TestALedgerIsNeverContinuedWithAnotherKey(t *testing.T) {
	t.Parallel()
	config := apptest.New(t, apptest.Options{}).Config
	config.DataDir = t.TempDir()
	_, err := app.Open(t.Context(), config)
	require.ErrorContains(t, err, "the ledger key is neither at")

	config.DataDir = apptest.New(t, apptest.Options{}).DataDir
	_, err = app.Open(t.Context(), config)
	require.ErrorContains(t, err, "ledger key")
}
