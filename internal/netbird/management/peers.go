package management

import "context"

// Peer is a device on the overlay.
type Peer struct {
	ID string `json:"id"`
	// Name comes from the device, and proves nothing.
	Name string `json:"name"`
	IP   string `json:"ip"`
	// UserID is empty for a peer enrolled by a setup key.
	UserID           string     `json:"user_id"`
	Groups           []GroupRef `json:"groups"`
	LoginExpired     bool       `json:"login_expired"`
	ApprovalRequired bool       `json:"approval_required"`
}

// User is a person or a service user.
type User struct {
	ID    string `json:"id"`
	Email string `json:"email"`
	// Status is active, invited or blocked.
	Status          string `json:"status"`
	IsBlocked       bool   `json:"is_blocked"`
	PendingApproval bool   `json:"pending_approval"`
}

// Peers lists the peers. An ordinary user's token gets only that user's, without an error.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) { return read[[]Peer](ctx, c, "peers") }

// Users lists the users. An ordinary user's token gets only that user, without an error.
func (c *Client) Users(ctx context.Context) ([]User, error) { return read[[]User](ctx, c, "users") }
