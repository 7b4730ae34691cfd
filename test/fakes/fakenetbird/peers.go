package fakenetbird

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

// SetPeer adds or replaces a peer. It is in All and in the groups it lists, which are created or renamed to match.
func (s *Server) SetPeer(peer management.Peer) {
	s.change(func() {
		s.removePeer(peer.ID)
		s.groups[AllGroupID].peers = append(s.groups[AllGroupID].peers, peer.ID)
		for _, ref := range peer.Groups {
			if ref.ID != AllGroupID {
				joined := cmp.Or(s.groups[ref.ID], &group{})
				joined.name, joined.peers = ref.Name, append(joined.peers, peer.ID)
				s.groups[ref.ID] = joined
			}
		}
		peer.Groups = nil
		s.peers[peer.ID] = peer
	})
}

// RemovePeer removes a peer.
func (s *Server) RemovePeer(id string) { s.change(func() { s.removePeer(id) }) }

func (s *Server) removePeer(id string) {
	delete(s.peers, id)
	for _, g := range s.groups {
		g.peers = slices.DeleteFunc(g.peers, func(member string) bool { return member == id })
	}
}

// SetUser adds or replaces a user, who is active unless it says otherwise. The peers of a blocked user stay listed with
// all their groups, and show an expired login.
func (s *Server) SetUser(user management.User) {
	user.Status = cmp.Or(user.Status, "active")
	if user.IsBlocked {
		user.Status = "blocked"
	}
	s.change(func() { s.users[user.ID] = user })
}

// RemoveUser removes a user and their peers.
func (s *Server) RemoveUser(id string) {
	s.change(func() {
		delete(s.users, id)
		for _, peer := range s.peers {
			if peer.UserID == id {
				s.removePeer(peer.ID)
			}
		}
	})
}

// LosePeerGroups makes the list of peers succeed with null groups, as it does when the server fails to read them.
func (s *Server) LosePeerGroups(lost bool) { s.change(func() { s.groupsLost = lost }) }

type peerAnswer struct {
	management.Peer
	Groups []groupSummary `json:"groups"`

	AccessiblePeersCount        int       `json:"accessible_peers_count"`
	CityName                    string    `json:"city_name"`
	Connected                   bool      `json:"connected"`
	ConnectionIP                string    `json:"connection_ip"`
	CountryCode                 string    `json:"country_code"`
	CreatedAt                   time.Time `json:"created_at"`
	DNSLabel                    string    `json:"dns_label"`
	Ephemeral                   bool      `json:"ephemeral"`
	GeonameID                   int       `json:"geoname_id"`
	Hostname                    string    `json:"hostname"`
	InactivityExpirationEnabled bool      `json:"inactivity_expiration_enabled"`
	KernelVersion               string    `json:"kernel_version"`
	LastLogin                   time.Time `json:"last_login"`
	LastSeen                    time.Time `json:"last_seen"`
	LoginExpirationEnabled      bool      `json:"login_expiration_enabled"`
	OS                          string    `json:"os"`
	SerialNumber                string    `json:"serial_number"`
	SSHEnabled                  bool      `json:"ssh_enabled"`
	UIVersion                   string    `json:"ui_version"`
	Version                     string    `json:"version"`
}

func (s *Server) listPeers(c call) ([]peerAnswer, *apiError) {
	ip, name := like(c.URL.Query().Get("ip")), like(c.URL.Query().Get("name"))
	answer := []peerAnswer{}
	for _, peer := range s.peers {
		// An ordinary user's filters are ignored.
		if c.userID != "" && peer.UserID == c.userID || c.userID == "" && ip.MatchString(peer.IP) && name.MatchString(peer.Name) {
			answer = append(answer, s.describePeer(peer))
		}
	}
	return answer, nil
}

func (s *Server) describePeer(peer management.Peer) peerAnswer {
	peer.LoginExpired = peer.LoginExpired || s.users[peer.UserID].IsBlocked
	const domain = ".netbird.selfhosted"
	answer := peerAnswer{Peer: peer, Hostname: peer.Name, DNSLabel: peer.Name + domain}
	answer.ExtraDNSLabels = []string{}
	for _, label := range peer.ExtraDNSLabels {
		answer.ExtraDNSLabels = append(answer.ExtraDNSLabels, label+domain)
	}
	for id, g := range s.groups {
		if !s.groupsLost && slices.Contains(g.peers, peer.ID) {
			answer.Groups = append(answer.Groups, s.summarize(id))
		}
	}
	return answer
}

// like matches as SQL's LIKE '%filter%' does.
func like(filter string) *regexp.Regexp {
	return regexp.MustCompile(strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(filter, ""))))
}

type userAnswer struct {
	management.User
	Name       string   `json:"name"`
	AutoGroups []string `json:"auto_groups"`
}

func (s *Server) listUsers(c call) ([]userAnswer, *apiError) {
	answer := []userAnswer{}
	add := func(user management.User, current bool) {
		user.Role, user.IsCurrent = cmp.Or(user.Role, "user"), current
		answer = append(answer, userAnswer{User: user, Name: user.ID, AutoGroups: []string{}})
	}
	for _, user := range s.users {
		if c.userID == "" || c.userID == user.ID {
			add(user, c.userID == user.ID)
		}
	}
	if user, isService := tokenUsers[c.token]; isService {
		add(user, true)
	}
	return answer, nil
}
