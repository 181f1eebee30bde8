package e2e

import (
	"context"
	"encoding/json/jsontext"
	"flag"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/bylaw/bylaw/internal/board"
	"github.com/bylaw/bylaw/internal/board/member"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/testing/drive"
	"github.com/bylaw/bylaw/internal/testing/testenv"
)

var (
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of the order of faults, and of the load")
	faultCount = flag.Int("faults", len(faults), "how many faults TestClusterSurvivesFaults injects")
	faultCalls = flag.Int64("calls", 1500, "how many calls it makes at the least")
	loadRate   = flag.Float64("rate", 100, "the most calls a second in it, and in the soak")
	jobEvery   = flag.Int("job-every", 40, "one turn in this many starts workflows")
)

const fillDisk = "fill the disk"

// faults each strike once, and leave the cluster whole again.
var faults = map[string]func(*caller){
	"kill serve1":            func(me *caller) { me.restart(0, killReplica) },
	"kill serve2":            func(me *caller) { me.restart(1, killReplica) },
	"kill worker1":           func(me *caller) { me.restart(2, killReplica) },
	"kill worker2":           func(me *caller) { me.restart(3, killReplica) },
	"stop a process":         func(me *caller) { me.restart(me.random.IntN(len(me.all)), (*drive.Service).Stop) },
	"freeze a process":       (*caller).freeze,
	"kill Postgres":          func(me *caller) { me.killPostgres(); me.linger(); me.startPostgres() },
	"kill Temporal":          func(me *caller) { me.killTemporal(); me.linger(); me.startTemporal() },
	"lose a commit":          func(me *caller) { me.failCommit(testenv.LoseCommit) },
	"cut a commit in half":   func(me *caller) { me.failCommit(testenv.CutCommit) },
	"lose a commit's answer": func(me *caller) { me.failCommit(testenv.StoreCommit) },
	"kill both serves while an approved call runs": (*caller).killDuringCall,
	"make Postgres read-only":                      (*caller).makeReadOnly,
	"step the clock both ways":                     (*caller).stepClock,
	fillDisk:                                       (*caller).fillDisk,
	"pause on one replica":                         (*caller).pauseAndResume,
	"revoke a token":                               (*caller).revokeToken,
	"rotate the ledger's key":                      func(me *caller) { me.run("keys", "rotate"); me.run("keys", "rotate", "--activate") },
}

// The long form is in docs/operations.md.
func TestClusterSurvivesFaults(t *testing.T) {
	testenv.Program(t, "temporal")
	testenv.WithOwnMounts(t, func(canMount bool) { surviveFaults(t, canMount) })
}

func surviveFaults(t *testing.T, canMount bool) {
	c := newCluster(t, canMount)
	pins := c.write("keys.json", c.run("keys"))
	l := c.startLoad(*faultSeed, *loadRate, *jobEvery)
	began, me := time.Now(), l.newCaller(*faultSeed, loadCallers+1)
	names, struck := slices.Sorted(maps.Keys(faults)), map[string]int{}
	if !canMount {
		t.Log("left out, for lack of a disk of the test's own:", fillDisk)
		names = slices.DeleteFunc(names, func(name string) bool { return name == fillDisk })
	}
	for i := range *faultCount {
		// Faults are spread over the calls, and every kind comes once in each round.
		eventually(t, func() error {
			return unless(l.calls.Load() >= *faultCalls*int64(i+1)/int64(*faultCount), "the load has stalled")
		})
		if i%len(names) == 0 {
			me.random.Shuffle(len(names), func(a, b int) { names[a], names[b] = names[b], names[a] })
		}
		name := names[i%len(names)]
		t.Logf("%5.1f s, %d calls: %s", time.Since(began).Seconds(), l.calls.Load(), name)
		faults[name](me)
		struck[name]++
	}
	require.NoError(t, l.stop())
	t.Logf("%d faults, %d calls and %d retries in %.0f s: %v", *faultCount, l.calls.Load(), l.retries.Load(), time.Since(began).Seconds(), struck)
	me.audit(pins)
}

func killReplica(service *drive.Service) error {
	service.Kill()
	return nil
}

// linger leaves a part down for a while.
func (me *caller) linger() { time.Sleep(time.Duration(me.random.Int64N(int64(time.Second)))) }

func (me *caller) restart(replica int, end func(*drive.Service) error) {
	require.NoError(me.t, end(me.all[replica].Service))
	me.linger()
	require.NoError(me.t, me.all[replica].Start(patient(me.t)))
}

// freeze stalls a process, which may hold the head's lock.
func (me *caller) freeze() {
	process := me.all[me.random.IntN(len(me.all))].Service.Process
	require.NoError(me.t, process.Signal(syscall.SIGSTOP))
	time.Sleep(time.Duration(me.random.Int64N(int64(8 * time.Second))))
	require.NoError(me.t, process.Signal(syscall.SIGCONT))
}

func (me *caller) failCommit(fault testenv.Fault) {
	me.proxy.Armed.Store(&fault)
	eventually(me.t, func() error { return unless(me.proxy.Armed.Load() == nil, "nothing commits") })
}

// order has the chair sign a request to one replica, until it is answered.
func (me *caller) order(to *drive.Replica, order *board.Order, id string, input any) {
	eventually(me.t, func() error {
		_, err := member.Order[jsontext.Value](me.t.Context(), &member.Client{URL: to.BridgeURL, Key: me.board[0].Key()}, order, id, input)
		return err
	})
}

// requireRefusal makes one replica decide a call, which it must refuse with the code.
func (me *caller) requireRefusal(code string, at *drive.Replica, token, tool string, arguments args) {
	var err error
	eventually(me.t, func() error {
		_, err = me.send(context.Background(), at, token, tool, keyed(arguments))
		return unless(err == nil || refusedWith(err) && !refusedWith(err, "BUSY", "INTERNAL"), fmt.Sprint(err))
	})
	require.True(me.t, refusedWith(err, code), "%s should answer %s, and gave %v", at.Name, code, err)
}

func (me *caller) pauseAndResume() {
	one := me.random.IntN(2)
	me.order(me.serves[one], new(board.Board).PauseOrder(), "", board.PauseInput{Paused: true})
	me.requirePause(me.serves[1-one])
	me.linger()
	me.order(me.serves[1-one], new(board.Board).PauseOrder(), "", board.PauseInput{})
}

func (me *caller) requirePause(at *drive.Replica) {
	me.requireRefusal("PAUSED", at, me.tokens["growth"], "forum_post", args{"title": "Too late", "body": "News."})
}

// killDuringCall leaves a call that has had its effect with no process to report it.
func (me *caller) killDuringCall() {
	agent, stalled := me.helper(), me.outside.stallNext()
	me.callers.Go(func() error {
		return agent.callHeld("delivery", shipTool, stalledParcel+agent.unique(), authority.StandingTerms{})
	})
	select {
	case <-stalled.arrived:
	case <-patient(me.t).Done():
		me.t.Fatal("the approved call was not sent")
	}
	for _, replica := range me.serves {
		replica.Service.Kill()
	}
	close(stalled.release)
	for _, replica := range me.serves {
		require.NoError(me.t, replica.Start(patient(me.t)))
	}
}

func (me *caller) revokeToken() {
	token := me.run("token", "--seat", "growth")
	for _, replica := range me.serves { // so that each has it cached
		me.requireRefusal("NOT_FOUND", replica, token, "proposal_get", args{"id": me.budget})
	}
	me.run("token", "revoke", token)
	for _, replica := range me.serves {
		me.requireRefusal("UNAUTHENTICATED", replica, token, "issue_list", nil)
	}
}
