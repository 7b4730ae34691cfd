package management

import (
	"context"
	"fmt"
	"net/http"
)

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
	// ExtraDNSLabels have the account's domain appended.
	ExtraDNSLabels []string `json:"extra_dns_labels"`
}

// User is a person or a service user.
type User struct {
	ID    string `json:"id"`
	Email string `json:"email"`
	// Status is active, invited or blocked.
	Status          string `json:"status"`
	IsBlocked       bool   `json:"is_blocked"`
	PendingApproval bool   `json:"pending_approval"`
	Role            string `json:"role"`
	// IsCurrent marks the user whose token asked.
	IsCurrent bool `json:"is_current"`
}

// CheckReadOnly fails if the token that listed the users may write.
func CheckReadOnly(users []User) error {
	for _, user := range users {
		if user.IsCurrent && user.Role != "auditor" && user.Role != "user" {
			return fmt.Errorf("the token's user has the role %q, which may write; use a service user with the role auditor", user.Role)
		}
	}
	return nil
}

// Peers lists the peers. An ordinary user's token gets only that user's, without an error.
func (c *Client) Peers(ctx context.Context) ([]Peer, error) { return read[[]Peer](ctx, c, "peers") }

// Users lists the users. An ordinary user's token gets only that user, without an error.
func (c *Client) Users(ctx context.Context) ([]User, error) { return read[[]User](ctx, c, "users") }

// AllGroup is the name of the built-in group that holds every peer.
const AllGroup = "All"

// GroupRef is a group as other objects mention it.
type GroupRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Group is a set of peers and resources. Names are not unique.
type Group struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Peers     []PeerRef  `json:"peers"`
	Resources []Resource `json:"resources"`
}

// PeerRef is a member of a group.
type PeerRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Resource is a network resource or a single peer.
type Resource struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

// GroupRequest creates a group or replaces it, members included.
type GroupRequest struct {
	Name      string     `json:"name"`
	Peers     []string   `json:"peers,omitempty"`
	Resources []Resource `json:"resources,omitempty"`
}

// Groups lists the groups.
func (c *Client) Groups(ctx context.Context) ([]Group, error) { return read[[]Group](ctx, c, "groups") }

// Group gets one group.
func (c *Client) Group(ctx context.Context, id string) (Group, error) {
	return read[Group](ctx, c, item("groups", id))
}

// CreateGroup creates an empty group. A taken name is 409.
func (c *Client) CreateGroup(ctx context.Context, name string) (Group, error) {
	return write[Group](ctx, c, http.MethodPost, "groups", GroupRequest{Name: name})
}

// RenameGroup renames a group. The server empties whatever an update leaves out, so the members are read just before
// and sent back.
func (c *Client) RenameGroup(ctx context.Context, id, name string) (Group, error) {
	group, err := c.Group(ctx, id)
	if err != nil {
		return Group{}, err
	}
	request := GroupRequest{Name: name, Resources: group.Resources}
	for _, peer := range group.Peers {
		request.Peers = append(request.Peers, peer.ID)
	}
	return write[Group](ctx, c, http.MethodPut, item("groups", id), request)
}

// DeleteGroup deletes a group. The server answers 400 for every error, including a missing group.
func (c *Client) DeleteGroup(ctx context.Context, id string) error {
	return remove(ctx, c, item("groups", id))
}
