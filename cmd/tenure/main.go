// Command tenure lets many teams share one Kubernetes cluster.
package main

import (
	"os"

	"github.com/tenure-project/tenure/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
