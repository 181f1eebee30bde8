package govern

import (
	"context"
	"sync"
	"time"

	"github.com/bylaw/bylaw/internal/ledger"
)

// shareEvery is the part of a burst that a process may use before it tells the others.
const shareEvery = 1.0 / 20

// meters measures rates, as leaky buckets. A call only looks at this process's
// copy. Each process adds its use to Postgres in the background, and reads back that of all.
type meters struct {
	// due receives when there is enough use to share.
	due chan struct{}

	mu    sync.Mutex // guards byKey, and every meter
	byKey map[meterKey]*meter
}

type meterKey struct{ party, quota string }

// limit lets a party use burst at once, and perSecond from then on.
type limit struct{ perSecond, burst float64 }

type meter struct {
	limit
	// used is as of at, and includes unshared.
	used, unshared float64
	at             time.Time
	// consulted is set if a call has looked at the meter since it was last shared.
	consulted bool
}

// draw is what a call wants of one meter.
type draw struct {
	meterKey
	limit
	amount float64
}

func newMeters() *meters { return &meters{due: make(chan struct{}, 1), byKey: map[meterKey]*meter{}} }

// most bounds a debt, which replicas can run up together, or a lowered limit can leave.
func (l limit) most() float64 { return 2 * l.burst }

// read returns the draw's meter as it stands now, under the draw's limit.
func (ms *meters) read(now time.Time, d draw) *meter {
	m := ms.byKey[d.meterKey]
	if m == nil {
		m = &meter{}
		ms.byKey[d.meterKey] = m
	}
	m.limit, m.consulted = d.limit, true
	if elapsed := now.Sub(m.at); elapsed.Abs() > time.Minute || elapsed > 0 { // calls come a little out of order, and a clock can go back
		m.used, m.at = max(0, m.used-m.perSecond*max(0, elapsed.Seconds())), now
	}
	m.used = min(m.used, m.most())
	return m
}

// take makes all the draws, or none. If one does not fit, it returns that one and how soon it will.
func (ms *meters) take(now time.Time, draws ...draw) (short draw, wait time.Duration) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, d := range draws {
		excess := ms.read(now, d).used + min(d.amount, d.burst) - d.burst
		if needs := time.Duration(excess / d.perSecond * float64(time.Second)); needs > wait {
			short, wait = d, needs
		}
	}
	if wait == 0 {
		for _, d := range draws {
			ms.addLocked(ms.byKey[d.meterKey], d.amount)
		}
	}
	return short, wait
}

// add counts what has been used, whether or not it fits.
func (ms *meters) add(now time.Time, d draw) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.addLocked(ms.read(now, d), d.amount)
}

func (ms *meters) addLocked(m *meter, amount float64) {
	m.used, m.unshared = m.used+amount, m.unshared+amount
	if m.unshared >= m.burst*shareEvery {
		select {
		case ms.due <- struct{}{}:
		default:
		}
	}
}

// share brings every meter in step with the other processes. Use that it fails to store is forgotten by them alone.
func (ms *meters) share(ctx context.Context, writer *ledger.Writer) error {
	var added []ledger.Usage
	ms.mu.Lock()
	for key, m := range ms.byKey {
		if m.consulted {
			added = append(added, ledger.Usage{Party: key.party, Quota: key.quota, Used: m.unshared, Most: m.most(), PerSecond: m.perSecond})
			m.unshared, m.consulted = 0, false
		}
	}
	ms.mu.Unlock()

	asked := writer.Now()
	total, err := ledger.ShareUsage(ctx, writer.Pool(), added)

	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, usage := range total {
		key := meterKey{usage.Party, usage.Quota}
		if ms.byKey[key] == nil {
			ms.byKey[key] = &meter{}
		}
		m := ms.byKey[key]
		m.used, m.at = usage.Used+m.unshared, asked
	}
	return err
}
