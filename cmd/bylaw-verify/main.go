// Command bylaw-verify is bylaw's verifier alone, for auditors. It has no
// database, Temporal or server in it, and uses the network only for --rpc.
package main

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/bylaw/bylaw/internal/verify/command"
)

type commands struct {
	Verify struct {
		File string `arg:"" help:"An export, a proof or an evidence bundle; - is standard input."`
		command.Verify
	} `cmd:"" default:"withargs" help:"Check that a ledger is unaltered, and that all it records was allowed."`
	Report   command.Report   `cmd:"" help:"List the payments or approvals in an export, with who asked and who signed."`
	AATCheck command.AATCheck `cmd:"" name:"aat-check" help:"Check anyone's Agent Audit Trail."`
	JSON     bool             `help:"Print the result as JSON."`
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	fail := func(code int, err error) int {
		fmt.Fprintln(stderr, "bylaw-verify:", err)
		return code
	}
	var c commands
	parsed, err := kong.Must(&c, kong.Name("bylaw-verify"), kong.Writers(stdout, stderr),
		kong.Description("Verify a bylaw ledger offline. Exit 0: valid. 1: not valid, or not checked. 2: usage. 3: intact, but a witness holds more.")).Parse(args)
	if err != nil {
		return fail(command.ExitUsage, fmt.Errorf("%w (see --help)", err))
	}
	var result command.Result
	switch {
	case parsed.Selected().Name == "aat-check":
		result, err = c.AATCheck.Check()
	case parsed.Selected().Name == "report" && (c.Report.From == "" || c.Report.Keys == ""):
		return fail(command.ExitUsage, errors.New("a report needs an export and the pinned keys: pass --from and --keys"))
	case parsed.Selected().Name == "report":
		result, err = c.Report.Export(context.Background())
	case c.Verify.Keys == "":
		return fail(command.ExitUsage, command.ErrNeedsKeys)
	default:
		result, err = c.Verify.Verify.File(context.Background(), c.Verify.File)
	}
	if err != nil {
		return fail(command.ExitFailed, err)
	}
	if c.JSON {
		err = json.MarshalEncode(jsontext.NewEncoder(stdout, jsontext.WithIndent("  ")), result)
	} else {
		_, err = fmt.Fprint(stdout, result)
	}
	if err != nil {
		return fail(command.ExitFailed, err)
	}
	return result.ExitCode()
}
