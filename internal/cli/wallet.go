package cli

import (
	"cmp"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"uuid"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/crypto"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/atomicfile"
)

const (
	passphraseSetting   = "BYLAW_KEY_PASSPHRASE" //nolint:gosec // the setting's name
	minPassphraseLength = 8
)

// readKey opens a geth keystore, or a file that holds a key in hex.
func (sh *shell) readKey(path string) (*ecdsa.PrivateKey, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") {
		key, err := authority.ParseKey(text)
		if err != nil {
			return nil, fmt.Errorf("%s holds neither a keystore nor a private key of 64 hex digits", path)
		}
		return key, nil
	}
	passphrase, err := sh.secret("Passphrase for "+path, sh.settings.Passphrase, passphraseSetting)
	if err != nil {
		return nil, err
	}
	opened, err := keystore.DecryptKey([]byte(text), passphrase)
	if errors.Is(err, keystore.ErrDecrypt) {
		return nil, fmt.Errorf("the passphrase does not open %s", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a keystore: %w", path, err)
	}
	return opened.PrivateKey, nil
}

type keygenCommand struct {
	File string `arg:"" optional:"" help:"Where to write the keystore (or --key-file)."`
}

func (c *keygenCommand) Run(sh *shell, flags *boardCommand) error {
	path := cmp.Or(c.File, flags.KeyFile)
	if path == "" {
		return usageError("say where the key goes, with --key-file")
	}
	taken := fmt.Errorf("%s already exists, and a key is never overwritten", path)
	if _, err := os.Lstat(path); err == nil {
		return taken
	}
	passphrase, err := sh.secret("New passphrase", sh.settings.Passphrase, passphraseSetting)
	if err != nil {
		return err
	}
	if len(passphrase) < minPassphraseLength {
		return fmt.Errorf("a passphrase needs at least %d characters", minPassphraseLength)
	}
	if again, err := sh.secret("The same again", sh.settings.Passphrase, passphraseSetting); err != nil || again != passphrase {
		return errors.New("the two passphrases differ")
	}
	key, err := crypto.GenerateKey()
	if err != nil {
		return err
	}
	locked, err := keystore.EncryptKey(&keystore.Key{Id: [16]byte(uuid.NewV4()), Address: crypto.PubkeyToAddress(key.PublicKey), PrivateKey: key},
		passphrase, keystore.StandardScryptN, keystore.StandardScryptP)
	if err != nil {
		return err
	}
	if err := atomicfile.WriteNew(path, locked); errors.Is(err, fs.ErrExist) {
		return taken
	} else if err != nil {
		return err
	}
	address := authority.Address(key)
	return sh.result(struct {
		Address string `json:"address"`
		KeyFile string `json:"key_file"`
	}{address, path}, "Wrote %s. Keep it where no agent runs.\nAddress: %s\n", path, address)
}
