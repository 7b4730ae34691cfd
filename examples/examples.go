// Package examples holds the manifests that `tenure up` applies.
package examples

import "embed"

// Manifests has the YAML files of this folder, and those of the teams.
//
//go:embed *.yaml teams/*.yaml
var Manifests embed.FS
