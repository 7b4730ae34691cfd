// Package proxy stands between clients and the API server, and shows each caller its share of the
// collections that RBAC can only open whole.
//
// Every request takes the same steps: authenticate (authn), decide (authz), and then either forward
// with the caller's own rights (forward) or read with the proxy's and filter (filter). Only get,
// list and watch are ever elevated, and an elevated request is rebuilt from what was judged. Each
// step returns an error in place of writing one, so a refusal always ends the request.
package proxy
