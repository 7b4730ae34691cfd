package temporary_test

import (
	"flag"
	"testing"
)

// Properties draw the same cases on every run. Pass -rapid.seed=0 to draw fresh ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
