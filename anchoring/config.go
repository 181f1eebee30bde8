package anchoring

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bylaw/bylaw/anchoring/witness"
	"github.com/bylaw/bylaw/internal/rules/authority"
)

const (
	defaultMaxFeeGwei = "200"
	replaceAfter      = 3 * time.Minute
)

// ReadWitnesses returns the witnesses that the ANCHOR_ settings name. It connects
// to nothing, and no error quotes a key or a URL.
func ReadWitnesses(getenv func(string) string) (witnesses []witness.Witness, err error) {
	for _, read := range []func(func(string) string) (witness.Witness, error){readEVM, readTimestamper, readFolder} {
		if target, err := read(getenv); err != nil {
			return nil, err
		} else if target != nil {
			witnesses = append(witnesses, target)
		}
	}
	return witnesses, nil
}

func readEVM(getenv func(string) string) (witness.Witness, error) {
	url, hexKey := getenv("ANCHOR_RPC_URL"), strings.TrimSpace(getenv("ANCHOR_PRIVATE_KEY"))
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
	maxFee, err := gweiToWei(cmp.Or(getenv("ANCHOR_MAX_FEE_GWEI"), defaultMaxFeeGwei))
	number := func(name string) uint64 {
		if getenv(name) == "" {
			return 0
		}
		value, bad := strconv.ParseUint(getenv(name), 10, 53)
		if bad != nil || value == 0 {
			err = fmt.Errorf("%s must be a whole number from 1", name)
		}
		return value
	}
	target := &witness.EVM{
		Node: node, Key: key, ReplaceAfter: replaceAfter, MaxFee: maxFee,
		ChainID: number("ANCHOR_CHAIN_ID"), Confirmations: number("ANCHOR_CONFIRMATIONS"),
	}
	return target, err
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

func readTimestamper(getenv func(string) string) (witness.Witness, error) {
	if getenv("ANCHOR_TSA_URL") == "" {
		return nil, nil
	}
	var roots []string
	if path := getenv("ANCHOR_TSA_ROOTS"); path != "" {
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
	target, err := witness.NewTimestamper(getenv("ANCHOR_TSA_URL"), roots...)
	if err != nil {
		return nil, fmt.Errorf("ANCHOR_TSA_URL: %w", err)
	}
	return target, nil
}

func readFolder(getenv func(string) string) (witness.Witness, error) {
	if getenv("ANCHOR_DIR") == "" {
		return nil, nil
	}
	return witness.Folder(getenv("ANCHOR_DIR")), nil
}
