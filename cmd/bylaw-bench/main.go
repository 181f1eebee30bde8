// Command bylaw-bench measures a built bylaw. See docs/performance.md.
package main

import "github.com/bylaw/bylaw/internal/testing/bench"

func main() { bench.Main() }
