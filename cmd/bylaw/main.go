// Command bylaw lets people put AI agents to work without trusting them.
package main

import (
	"os"

	"github.com/bylaw/bylaw/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
