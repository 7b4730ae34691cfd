// Package charts embeds the files that the Helm chart shares with the binary, so that the two cannot differ.
package charts

import "embed"

// Files holds the CRDs, and the RBAC as templates that both Helm and text/template can render.
//
//go:embed tenure/files/crds/*.yaml tenure/files/rbac*.yaml
var Files embed.FS
