package plan

import "k8s.io/apimachinery/pkg/types"

// marker goes into a text field of a remote object, so that it can be found if a crash loses its id.
func marker(owner types.UID) string { return "[tenure:" + string(owner) + "]" }
