package witness

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"

	"github.com/bylaw/bylaw/internal/ledger/records"
)

// maxTokenSize keeps a token, in base64, within one record.
const maxTokenSize = 40 << 10

// Timestamper has an RFC 3161 authority sign each checkpoint with the time. A
// token proves that the records existed then. The authority keeps no list, so
// unlike a chain it cannot show that a later checkpoint was withheld.
type Timestamper struct {
	url   string
	roots []string
	trust *x509.CertPool
}

// NewTimestamper returns a witness whose tokens must chain to one of roots, which
// are PEM. With no roots, it accepts any authority at the URL.
func NewTimestamper(url string, roots ...string) (*Timestamper, error) {
	trust, err := CertPool(roots)
	if err := errors.Join(checkURL(url), err); err != nil {
		return nil, fmt.Errorf("the timestamp authority: %w", err)
	}
	return &Timestamper{url: url, roots: roots, trust: trust}, nil
}

// CertPool reads certificates from PEM. It never returns nil, which to package
// x509 would mean the system's roots.
func CertPool(roots []string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	for _, root := range roots {
		if !pool.AppendCertsFromPEM([]byte(root)) {
			return pool, errors.New("a timestamp root is not a certificate in PEM")
		}
	}
	return pool, nil
}

// Roots returns the roots that it was given.
func (t *Timestamper) Roots() []string { return t.roots }

// Name implements Witness.
func (*Timestamper) Name() string { return NameTimestamp }

// Check implements Witness.
func (*Timestamper) Check(context.Context, Ledger) error { return nil }

// Publish implements Witness.
func (t *Timestamper) Publish(ctx context.Context, _ Ledger, checkpoint records.Checkpoint) (*Receipt, error) {
	token, err := t.request(ctx, checkpoint.Note)
	if err == nil {
		var stamp *Stamp
		stamp, err = OpenStamp(token, checkpoint.Note)
		if err == nil && len(t.roots) > 0 {
			err = stamp.ChainsTo(t.trust)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the timestamp authority: %w", withoutURL(err))
	}
	return &Receipt{Witness: NameTimestamp, Checkpoint: checkpoint.Note, Token: token}, nil
}

func (t *Timestamper) request(ctx context.Context, note string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	nonce, err := rand.Int(rand.Reader, new(big.Int).SetUint64(1<<63))
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(note))
	query, err := (&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:], Certificates: true, Nonce: nonce}).Marshal()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/timestamp-query")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxTokenSize+1))
	if err != nil {
		return nil, err
	} else if len(body) > maxTokenSize {
		return nil, fmt.Errorf("its answer is over %d KiB", maxTokenSize>>10)
	}
	granted, err := parse(timestamp.ParseResponse, body)
	if err != nil {
		return nil, fmt.Errorf("it granted no timestamp: %w", err)
	} else if granted.Nonce == nil || granted.Nonce.Cmp(nonce) != 0 {
		return nil, errors.New("its answer is to another request")
	}
	return granted.RawToken, nil
}

// Stamp is a timestamp token whose signature and subject have been checked.
type Stamp struct {
	Time   time.Time
	Signer *x509.Certificate
	others []*x509.Certificate
}

// OpenStamp checks that token is a signed timestamp of a checkpoint's note.
func OpenStamp(token []byte, note string) (*Stamp, error) {
	stamped, err := parse(timestamp.Parse, token)
	if err != nil {
		return nil, fmt.Errorf("the token is not a valid timestamp: %w", err)
	}
	// Parse checks the signature only if the token holds its signer's certificate.
	envelope, err := pkcs7.Parse(token)
	if err != nil || envelope.GetOnlySigner() == nil {
		return nil, errors.New("the token does not hold its signer's certificate")
	}
	if digest := sha256.Sum256([]byte(note)); stamped.HashAlgorithm != crypto.SHA256 || !bytes.Equal(stamped.HashedMessage, digest[:]) {
		return nil, errors.New("the token is a timestamp of something else")
	}
	return &Stamp{Time: stamped.Time, Signer: envelope.GetOnlySigner(), others: stamped.Certificates}, nil
}

// ChainsTo checks that, when it signed, one of roots vouched for the signer as a timestamp authority.
func (s *Stamp) ChainsTo(roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, certificate := range s.others {
		intermediates.AddCert(certificate)
	}
	// x509 lets a certificate that names no use do anything; RFC 3161 does not.
	if !slices.Contains(s.Signer.ExtKeyUsage, x509.ExtKeyUsageTimeStamping) {
		return errors.New("the signer's certificate is not for timestamping")
	}
	_, err := s.Signer.Verify(x509.VerifyOptions{
		Roots: roots, Intermediates: intermediates, CurrentTime: s.Time,
		KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping},
	})
	return err
}

// Root returns the highest certificate of the signer's chain that the token holds.
func (s *Stamp) Root() *x509.Certificate {
	top := s.Signer
	for range s.others {
		if at := slices.IndexFunc(s.others, func(issuer *x509.Certificate) bool { return top.CheckSignatureFrom(issuer) == nil }); at >= 0 {
			top = s.others[at]
		}
	}
	return top
}

// parse turns the panics that the BER decoder has on malformed input into errors.
func parse(parser func([]byte) (*timestamp.Timestamp, error), der []byte) (parsed *timestamp.Timestamp, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("malformed ASN.1")
		}
	}()
	return parser(der)
}
