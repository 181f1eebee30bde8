package command

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/bylaw/bylaw/internal/ledger/records"
	"github.com/bylaw/bylaw/internal/verify"
)

// maxBundleSize is several times the largest bundle that bylaw makes, indented.
const maxBundleSize = 256 << 20

// bundleMembers are those of a bundle, or of the answer around one, that no line of an export has.
var bundleMembers = []string{"artifact", "anchors", "checkpoint_reference", "merkle_proofs", "receipts", "bundle", "result"}

// hasMember looks at the start of a file for one of these members, and leaves it unread.
func hasMember(file *bufio.Reader, names []string) bool {
	start, _ := file.Peek(file.Size())
	decoder := jsontext.NewDecoder(records.Text(bytes.NewReader(start)))
	token, err := decoder.ReadToken()
	for isObject := token.Kind() == '{'; isObject && err == nil; err = decoder.SkipValue() {
		token, err = decoder.ReadToken()
		if err != nil || token.Kind() != '"' {
			return false
		} else if slices.Contains(names, token.String()) {
			return true
		}
	}
	return false
}

// unwrap takes a bundle out of the tool's result, and that out of its envelope, if it was saved in them.
func unwrap(text jsontext.Value) jsontext.Value {
	for _, name := range []string{"result", "bundle"} {
		var members map[string]jsontext.Value
		if json.Unmarshal(text, &members) == nil && members[name] != nil && members["artifact"] == nil {
			text = members[name]
		}
	}
	return text
}

func (v *Verify) bundle(ctx context.Context, file io.Reader, pins *records.Pins) (Result, error) {
	issuers := pins.Ed25519Keys(records.PurposeIssuer)
	if len(issuers) == 0 {
		return nil, errors.New("it is an evidence bundle, and the keys pin no issuer: print them again with `bylaw keys`")
	}
	text, err := io.ReadAll(io.LimitReader(records.Text(file), maxBundleSize+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxBundleSize {
		return nil, fmt.Errorf("it is over %d MiB, too large for an evidence bundle", maxBundleSize>>20)
	}
	options, err := v.witnesses(pins)
	if err != nil {
		return nil, err
	}
	text = unwrap(text)
	var report *verify.BundleReport
	for _, issuer := range issuers {
		report = verify.Bundle(ctx, text, issuer, verify.Witnesses{Pins: pins, Node: options.Node, Kept: options.Checkpoints})
		if report.Verification.ArtifactSig {
			break
		}
	}
	return bundleResult{report}, nil
}

type bundleResult struct{ *verify.BundleReport }

func (r bundleResult) ExitCode() int {
	if r.Valid {
		return 0
	}
	return ExitFailed
}
