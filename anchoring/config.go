package anchoring

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/config"
)

const replaceAfter = 3 * time.Minute

// ReadWitnesses returns the witnesses that the ANCHOR_ settings name. It connects
// to nothing, and no error quotes a key or a URL.
func ReadWitnesses(settings *config.Config) (witnesses []witness.Witness, err error) {
	for _, read := range []func(*config.Config) (witness.Witness, error){readEVM, readTimestamper, readFolder} {
		if target, err := read(settings); err != nil {
			return nil, err
		} else if target != nil {
			witnesses = append(witnesses, target)
		}
	}
	return witnesses, nil
}

func readEVM(settings *config.Config) (witness.Witness, error) {
	url, hexKey := settings.Chain.RPCURL, strings.TrimSpace(settings.Chain.PrivateKey)
	if url == "" && hexKey == "" {
		return nil, nil
	} else if url == "" || hexKey == "" {
		return nil, errors.New("anchoring on a chain needs both ANCHOR_RPC_URL and ANCHOR_PRIVATE_KEY")
	}
	key, err := authority.ParseKey(hexKey)
	if err != nil {
		return nil, errors.New("ANCHOR_PRIVATE_KEY must be an account's private key: 64 hex digits")
	}
	node, err := witness.NewNode(url)
	if err != nil {
		return nil, fmt.Errorf("ANCHOR_RPC_URL: %w", err)
	}
	maxFee, err := gweiToWei(settings.Chain.MaxFeeGwei)
	return &witness.EVM{
		Node: node, Key: key, ReplaceAfter: replaceAfter, MaxFee: maxFee, ChainID: settings.Chain.ID, Confirmations: settings.Chain.Confirmations,
	}, errors.Join(err, settings.Chain.Err)
}

var gweiPattern = regexp.MustCompile(`^(\d{0,16})(?:\.(\d{1,9}))?$`)

func gweiToWei(gwei string) (*big.Int, error) {
	if parts := gweiPattern.FindStringSubmatch(gwei); parts != nil {
		if wei, _ := new(big.Int).SetString(parts[1]+(parts[2] + "000000000")[:9], 10); wei.Sign() > 0 {
			return wei, nil
		}
	}
	return nil, errors.New("ANCHOR_MAX_FEE_GWEI must be a number above 0 with at most nine decimals, such as 200 or 0.05")
}

func readTimestamper(settings *config.Config) (witness.Witness, error) {
	if settings.TSAURL == "" {
		return nil, nil
	}
	var roots []string
	if path := settings.TSARoots; path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("ANCHOR_TSA_ROOTS: %w", err)
		}
		// Only certificates are kept, for they are published and the file may hold a key too.
		for block, rest := pem.Decode(bytes.TrimPrefix(text, []byte("\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				roots = append(roots, string(pem.EncodeToMemory(block)))
			}
		}
		if roots == nil {
			return nil, fmt.Errorf("ANCHOR_TSA_ROOTS: %s holds no certificate in PEM", path)
		}
	}
	target, err := witness.NewTimestamper(settings.TSAURL, roots...)
	if err != nil {
		return nil, fmt.Errorf("ANCHOR_TSA_URL: %w", err)
	}
	return target, nil
}

func readFolder(settings *config.Config) (witness.Witness, error) {
	if settings.AnchorDir == "" {
		return nil, nil
	}
	return witness.Folder(settings.AnchorDir), nil
}
