// Command bylaw-agent is what an agent's machine needs of bylaw, with no server in it.
package main

import (
	"os"

	"github.com/bylaw/bylaw/internal/agent"
)

func main() { os.Exit(agent.Main(os.Args[1:])) }
