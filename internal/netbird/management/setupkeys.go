package management

import (
	"context"
	"net/http"
	"time"
)

// KeyState says whether a setup key can enrol a peer.
type KeyState string

// The states of a setup key.
const (
	KeyValid    KeyState = "valid"
	KeyExpired  KeyState = "expired"
	KeyRevoked  KeyState = "revoked"
	KeyOverused KeyState = "overused"
)

// Reusable is the type of a setup key that enrols any number of peers.
const Reusable = "reusable"

// KeyPrefixLength is how much of a key its masked form shows.
const KeyPrefixLength = 5

// SetupKey enrols peers that belong to no user.
type SetupKey struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Key is complete only in the response to its creation, and masked afterwards.
	Key   string   `json:"key"`
	Type  string   `json:"type"`
	State KeyState `json:"state"`
	// Expires is zero for never.
	Expires             time.Time `json:"expires"`
	Revoked             bool      `json:"revoked"`
	AutoGroups          []string  `json:"auto_groups"`
	UsageLimit          int       `json:"usage_limit"`
	Ephemeral           bool      `json:"ephemeral"`
	AllowExtraDNSLabels bool      `json:"allow_extra_dns_labels"`
}

// SetupKeyRequest creates a setup key.
type SetupKeyRequest struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// ExpiresIn is in seconds. Here and in UsageLimit, 0 means no limit.
	ExpiresIn           int64    `json:"expires_in"`
	UsageLimit          int      `json:"usage_limit"`
	AutoGroups          []string `json:"auto_groups"`
	Ephemeral           bool     `json:"ephemeral"`
	AllowExtraDNSLabels bool     `json:"allow_extra_dns_labels"`
}

// SetupKeyUpdate is all that can change about a setup key.
type SetupKeyUpdate struct {
	AutoGroups []string `json:"auto_groups"`
	Revoked    bool     `json:"revoked"`
}

// SetupKeys lists the setup keys.
func (c *Client) SetupKeys(ctx context.Context) ([]SetupKey, error) {
	return read[[]SetupKey](ctx, c, "setup-keys")
}

// CreateSetupKey creates a setup key, and returns it whole.
func (c *Client) CreateSetupKey(ctx context.Context, request SetupKeyRequest) (SetupKey, error) {
	request.AutoGroups = neverNull(request.AutoGroups)
	return write[SetupKey](ctx, c, http.MethodPost, "setup-keys", request)
}

// UpdateSetupKey changes a key for the peers that enrol from now on.
func (c *Client) UpdateSetupKey(ctx context.Context, id string, update SetupKeyUpdate) (SetupKey, error) {
	update.AutoGroups = neverNull(update.AutoGroups)
	return write[SetupKey](ctx, c, http.MethodPut, item("setup-keys", id), update)
}

// DeleteSetupKey deletes a key. Its peers stay.
func (c *Client) DeleteSetupKey(ctx context.Context, id string) error {
	return remove(ctx, c, item("setup-keys", id))
}

func neverNull(ids []string) []string { return append([]string{}, ids...) }
