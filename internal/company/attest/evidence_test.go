package attest_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/anchoring"
	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/anchoring/witness/witnesstest"
	"github.com/bylaw/bylaw/internal/company/attest"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/ledger/store"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/testing/apptest"
	"github.com/bylaw/bylaw/internal/verify"
)

func (f fixture) issuer() ed25519.PublicKey { return f.Portals.Key.Public().(ed25519.PublicKey) }

func (f fixture) bundle(arguments args) attest.Bundled {
	return call[attest.Bundled](f.seat("critic"), "generate_evidence_bundle", arguments)
}

func (f fixture) judge(bundle any) authority.Verification {
	f.T.Helper()
	return call[attest.BundleVerdict](f.seat("critic"), "verify_bundle_offline", args{"bundle": bundle, "pinned_public_key": hex.EncodeToString(f.issuer())}).Verification
}

func decode[T any](t *testing.T, text []byte) (value T) {
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

func TestDisclosure(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth", args{"claims": args{"identity.name": "The growth agent", "identity.org": "Acme", "identity.age": 3, "identity.is_adult": false}})
	a.do("attest_subject", subject("v1")) // a renewal keeps the claims
	ask := func(id, mode string) attest.Disclosure {
		return call[attest.Disclosure](a.delegate(nil), "request_claim", args{"claim_id": id, "mode": mode})
	}
	// The pseudonym comes first, but was never attested.
	substituted := ask("identity.name", "")
	require.Equal(t, []any{true, "identity.org", `"Acme"`, ""}, []any{substituted.WasSubstituted, *substituted.ClaimID, string(substituted.Value), substituted.Salt})
	require.NoError(t, authority.CheckSigned(substituted.Substitution, f.issuer()))
	require.Equal(t, "false", string(ask("identity.age", "REVEAL_FULL").Value))

	full := ask("identity.org", "REVEAL_FULL")
	salt, _ := hex.DecodeString(full.Salt)
	artifact, _, err := authority.OpenArtifact(full.Artifact, f.issuer())
	require.NoError(t, err)
	require.Contains(t, artifact.Commitments, authority.Commitment{Label: "claim:identity.org", Commitment: canon.Hash([]byte("Acme"), salt)})
	require.NotContains(t, string(full.Artifact), full.Salt)

	proof := a.try("request_claim", args{"claim_id": "identity.name", "mode": "PROOF_ONLY"})
	require.True(t, apptest.ResultOf[attest.Disclosure](t, proof).Permitted)
	require.NotContains(t, string(proof.Result), "The growth agent")
	require.False(t, ask("identity.pseudonym", "").Permitted || ask("identity.shoe", "").Permitted)
	require.NotContains(t, string(a.try("get_chain_events", nil).Result), "Acme")
}

func TestTheChainCanBeReadAndChecked(t *testing.T) {
	t.Parallel()
	f := fixture{apptest.New(t, apptest.Options{})}
	a := f.attested("growth")
	first, receipt := a.portal().ArtifactHash, a.measure("v1").ReceiptID
	a.do("attest_subject", subject("v1"))
	a.measure("v1")
	trail := func(tool string, arguments args) store.Page[records.Record] {
		return call[store.Page[records.Record]](a, tool, arguments)
	}
	page := trail("get_receipts", args{"limit": 1})
	require.Equal(t, receipt, page.Items[0].RecordID)
	require.NotEqual(t, receipt, trail("get_receipts", args{"cursor": page.NextCursor}).Items[0].RecordID)
	require.Equal(t, page.Items, trail("get_receipts", args{"artifact_hash": first}).Items)
	require.Equal(t, []*records.Record{call[*records.Record](a, "init_chain", nil)}, trail("get_chain_events", args{"end_seq": 0}).Items)
	require.Len(t, trail("get_chain_events", args{"start_seq": 2, "end_seq": 4}).Items, 3)
	checkpoint := call[attest.Checkpointed](a, "create_checkpoint", nil)
	opened, err := f.Tree.Open(t.Context(), checkpoint.Checkpoint)
	require.NoError(t, err)
	require.Equal(t, hex.EncodeToString(opened.Root[:]), checkpoint.Root)
	require.Equal(t, attest.ChainVerdict{Valid: true, Verified: checkpoint.Size + 1}, call[attest.ChainVerdict](a, "verify_chain", nil))

	_, err = f.Pool.Exec(t.Context(), `alter table ledger disable trigger append_only; update ledger set record = replace(record, 'growth', 'critic') where seq = 4`)
	require.NoError(t, err)
	require.Equal(t, new(int64(4)), call[attest.ChainVerdict](a, "verify_chain", nil).BrokenAt)
}

func TestABundleHoldsTheDriftThroughNewArtifactsAndKeys(t *testing.T) {
	f := start(t, "")
	a := f.attested("growth")
	a.measure("v1")
	a.measure("v2")
	a.refused(govern.Quarantined, "generate_evidence_bundle", nil)
	f.attested("delivery").refused(govern.Forbidden, "generate_evidence_bundle", args{"agent": "growth"})
	a.free(subject("v2"))
	_, err := f.PrepareLedgerKey(1 + f.View().KeyNumber())
	require.NoError(t, err)
	_, err = f.Engine.RotateKey(t.Context(), 1+f.View().KeyNumber())
	require.NoError(t, err)
	a.measure("v2")

	verdict := f.judge(call[attest.Bundled](a, "generate_evidence_bundle", nil).Bundle)
	require.Equal(t, []any{true, 3, 1, authority.AnchorSkipped}, []any{verdict.Overall, verdict.Receipts, verdict.DriftReceipts, verdict.Anchor})
	newest := f.bundle(args{"agent": "growth", "limit": 2})
	oldest := f.bundle(args{"agent": "growth", "limit": 2, "end_seq": newest.NextEndSeq})
	require.Equal(t, []int{2, 1, 0}, []int{newest.ReceiptCount, oldest.ReceiptCount, int(oldest.NextEndSeq)})
	require.True(t, f.judge(newest.Bundle).Overall && f.judge(oldest.Bundle).Overall && f.judge(f.bundle(args{"agent": "delivery"}).Bundle).Overall)
}

func TestAnyChangeToABundleFails(t *testing.T) {
	f := start(t, "")
	for _, seat := range []string{"growth", "delivery"} {
		a := f.attested(seat)
		a.measure("v1")
		a.measure("v1")
		a.measure("v2")
	}
	genuine := f.bundle(args{"agent": "growth"}).Bundle
	other := decode[authority.Bundle](t, f.bundle(args{"agent": "delivery"}).Bundle)
	_, strangersKey, _ := ed25519.GenerateKey(nil)
	for name, test := range map[string]struct {
		change func(*authority.Bundle)
		// evident is set if the steps catch it even under a new signature of the issuer.
		evident bool
	}{
		"drop all":  {func(b *authority.Bundle) { b.Receipts, b.Proofs = nil, nil }, false},
		"drop last": {func(b *authority.Bundle) { b.Receipts, b.Proofs = b.Receipts[:2], b.Proofs[:2] }, false},
		"no proofs": {func(b *authority.Bundle) { b.Proofs = nil }, true},
		"repeat":    {func(b *authority.Bundle) { b.Receipts[2], b.Proofs[2] = b.Receipts[1], b.Proofs[1] }, true},
		"reorder":   {func(b *authority.Bundle) { slices.Reverse(b.Receipts); slices.Reverse(b.Proofs) }, true},
		"swap":      {func(b *authority.Bundle) { b.Receipts[2], b.Proofs[2] = other.Receipts[0], other.Proofs[0] }, true},
		"artifact":  {func(b *authority.Bundle) { b.Artifact = other.Artifact }, true},
		"root":      {func(b *authority.Bundle) { b.Checkpoint.Root = other.Checkpoint.Root }, true},
		"proof":     {func(b *authority.Bundle) { b.Proofs[0].Hashes = b.Proofs[1].Hashes }, true},
		"far proof": {func(b *authority.Bundle) { b.Proofs[0].LeafIndex = -5 }, true},
		"no keys":   {func(b *authority.Bundle) { b.Keys = jsontext.Value("[]") }, true},
		"edit": {func(b *authority.Bundle) {
			b.Receipts[2] = jsontext.Value(strings.Replace(string(b.Receipts[2]), `"drift_detected":true`, `"drift_detected":false`, 1))
		}, true},
	} {
		bundle := decode[authority.Bundle](t, genuine)
		test.change(&bundle)
		text, err := bundle.Sign(strangersKey)
		require.NoError(t, err)
		forged := decode[map[string]jsontext.Value](t, text)
		require.False(t, f.judge(forged).Overall, name)
		forged["signature"] = decode[map[string]jsontext.Value](t, genuine)["signature"]
		require.False(t, f.judge(forged).Overall, name)
		text, err = bundle.Sign(f.Portals.Key)
		require.NoError(t, err)
		require.Equal(t, test.evident, !f.judge(text).Overall, name)
	}
	for name := range decode[args](t, genuine) {
		for _, value := range []any{nil, "text", []any{nil}, args{}} {
			changed := decode[args](t, genuine)
			if changed[name] = value; value == nil {
				delete(changed, name)
			}
			require.NotEmpty(t, f.judge(changed).Errors, "%s as %v", name, value)
		}
	}
	require.False(t, authority.OpenBundle(genuine, strangersKey.Public().(ed25519.PublicKey)).Verification.Overall)
}

// anchored returns a bundle with one receipt that the witnesses in the settings cover, and one that they do not.
func anchored(t *testing.T, settings apptest.Settings) (fixture, jsontext.Value) {
	f := startWith(t, apptest.Options{Settings: settings})
	a := f.attested("growth")
	a.measure("v1")
	witnesses, err := anchoring.ReadWitnesses(f.Settings)
	require.NoError(t, err)
	service := anchoring.New(f.Engine, f.Tree, witnesses)
	plan, err := service.Prepare(t.Context())
	for held := false; !held; {
		require.NoError(t, err)
		held, err = service.Publish(t.Context(), plan.Witnesses[0], plan.Size)
	}
	a.measure("v1")
	bundle := f.bundle(args{"agent": "growth"}).Bundle
	verdict := f.judge(bundle)
	require.Equal(t, []any{true, authority.AnchorVerified, 1}, []any{verdict.Overall, verdict.Anchor, verdict.AnchoredReceipts}, verdict)
	alone := verify.Bundle(t.Context(), bundle, f.issuer(), verify.Witnesses{Pins: &records.Pins{}}).Verification
	require.Equal(t, []any{true, authority.AnchorSkipped}, []any{alone.Overall, alone.Anchor})
	return f, bundle
}

func TestTheFourthStepAsksTheWitness(t *testing.T) {
	t.Parallel()
	t.Run("timestamp", func(t *testing.T) {
		anchored(t, apptest.Settings{"ANCHOR_TSA_URL": witnesstest.StartAuthority(t).URL})
	})
	t.Run("folder", func(t *testing.T) {
		dir := t.TempDir()
		f, bundle := anchored(t, apptest.Settings{"ANCHOR_DIR": dir})
		files, err := witness.Folder(dir).Files()
		require.NoError(t, err)
		note, err := witness.ReadNote(files[0])
		require.NoError(t, err)
		otherRoot := verify.Outside{Size: records.ClaimedSize(note)}
		require.False(t, verify.Bundle(t.Context(), bundle, f.issuer(), verify.Witnesses{Kept: []verify.Outside{otherRoot}}).Valid)
		require.NoError(t, os.Rename(files[0], filepath.Join(dir, "moved")))
		require.Equal(t, authority.AnchorSkipped, f.judge(bundle).Anchor)
	})
	t.Run("chain", func(t *testing.T) {
		anvil := witnesstest.StartAnvil(t)
		var before string
		anvil.Call(&before, "evm_snapshot")
		f, bundle := anchored(t, apptest.Settings{
			"ANCHOR_RPC_URL": anvil.URL, "ANCHOR_PRIVATE_KEY": hexutil.Encode(crypto.FromECDSA(anvil.Key)), "ANCHOR_CONFIRMATIONS": "1",
		})
		anvil.Call(nil, "evm_revert", before)
		verdict := f.judge(bundle)
		require.Equal(t, []any{false, authority.AnchorFailed}, []any{verdict.Overall, verdict.Anchor})
	})
}
