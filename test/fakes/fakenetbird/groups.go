package fakenetbird

import (
	"net/http"
	"slices"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

type group struct {
	name      string
	peers     []string
	resources []management.Resource
}

type groupSummary struct {
	management.GroupRef
	PeersCount     int    `json:"peers_count"`
	ResourcesCount int    `json:"resources_count"`
	Issued         string `json:"issued"`
}

// groupAnswer has null for an empty list.
type groupAnswer struct {
	groupSummary
	Peers     []management.PeerRef  `json:"peers"`
	Resources []management.Resource `json:"resources"`
}

func (s *Server) summarize(id string) groupSummary {
	g := s.groups[id]
	return groupSummary{
		GroupRef: management.GroupRef{ID: id, Name: g.name}, PeersCount: len(g.peers), ResourcesCount: len(g.resources), Issued: "api",
	}
}

func (s *Server) describeGroup(id string) groupAnswer {
	answer := groupAnswer{groupSummary: s.summarize(id), Resources: s.groups[id].resources}
	for _, peer := range s.groups[id].peers {
		answer.Peers = append(answer.Peers, management.PeerRef{ID: peer, Name: s.peers[peer].Name})
	}
	return answer
}

// largestNamed returns the id of the group with most peers among those of a name.
func (s *Server) largestNamed(name string) (largest string) {
	for id, g := range s.groups {
		if g.name == name && (largest == "" || len(g.peers) > len(s.groups[largest].peers)) {
			largest = id
		}
	}
	return largest
}

func (s *Server) listGroups(c call) ([]groupAnswer, *apiError) {
	if name := c.URL.Query().Get("name"); name != "" {
		if id := s.largestNamed(name); id != "" {
			return []groupAnswer{s.describeGroup(id)}, nil
		}
		return nil, notFound("group", name)
	}
	var answer []groupAnswer
	for id := range s.groups {
		answer = append(answer, s.describeGroup(id))
	}
	return answer, nil
}

func (s *Server) getGroup(c call) (groupAnswer, *apiError) {
	id := c.PathValue("groupId")
	if s.groups[id] == nil {
		return groupAnswer{}, notFound("group", id)
	}
	return s.describeGroup(id), nil
}

func (s *Server) createGroup(c call) (groupAnswer, *apiError) {
	created, apiErr := s.decodeGroup(c)
	if apiErr != nil {
		return groupAnswer{}, apiErr
	}
	if s.largestNamed(created.name) != "" {
		return groupAnswer{}, newError(http.StatusConflict, "group with name "+created.name+" already exists")
	}
	id := s.newID("group")
	s.groups[id] = created
	return s.describeGroup(id), nil
}

// updateGroup replaces the members too, and does not check that the name is free.
func (s *Server) updateGroup(c call) (groupAnswer, *apiError) {
	id := c.PathValue("groupId")
	updated, apiErr := s.decodeGroup(c)
	switch {
	case s.groups[id] == nil:
		return groupAnswer{}, notFound("group", id)
	case id == AllGroupID:
		return groupAnswer{}, invalid("updating group All is not allowed")
	case apiErr != nil:
		return groupAnswer{}, apiErr
	}
	s.groups[id] = updated
	return s.describeGroup(id), nil
}

func (s *Server) decodeGroup(c call) (*group, *apiError) {
	request, apiErr := decode[management.GroupRequest](c)
	if apiErr != nil {
		return nil, apiErr
	}
	if request.Name == "" {
		return nil, invalid("group name shouldn't be empty")
	}
	known := slices.DeleteFunc(request.Peers, func(id string) bool { return s.peers[id].ID == "" })
	return &group{name: request.Name, peers: known, resources: request.Resources}, nil
}

func (s *Server) deleteGroup(c call) (struct{}, *apiError) {
	id := c.PathValue("groupId")
	if obstacle := s.obstacleToDeleting(id); obstacle != "" {
		return struct{}{}, newError(http.StatusBadRequest, obstacle)
	}
	delete(s.groups, id)
	return struct{}{}, nil
}

func (s *Server) obstacleToDeleting(id string) string {
	switch {
	case s.groups[id] == nil:
		return "group: " + id + " not found"
	case id == AllGroupID:
		return "deleting group All is not allowed"
	case len(s.groups[id].resources) > 0:
		return "group has been linked to network resource: " + s.groups[id].resources[0].ID
	}
	for _, policy := range s.policies {
		if rule := policy.Rules[0]; slices.Contains(rule.Sources, id) || slices.Contains(rule.Destinations, id) {
			return "group has been linked to policy: " + policy.Name
		}
	}
	for _, key := range s.keys {
		if slices.Contains(key.AutoGroups, id) {
			return "group has been linked to setup key: " + key.Name
		}
	}
	return ""
}
