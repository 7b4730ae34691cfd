// Package examples holds the manifests that `tenure up` applies.
package examples

import "embed"

// Manifests has the YAML files of this folder.
//
//go:embed *.yaml
var Manifests embed.FS
