package fakenetbird

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

type setupKey struct {
	management.SetupKey
	Valid     bool      `json:"valid"`
	UsedTimes int       `json:"used_times"`
	LastUsed  time.Time `json:"last_used"`
	UpdatedAt time.Time `json:"updated_at"`
}

// ExpireKey makes a setup key expire now.
func (s *Server) ExpireKey(id string) {
	s.change(func() { s.keys[id].Expires = time.Now().Add(-time.Second) })
}

// ExhaustKey makes a setup key reach a usage limit.
func (s *Server) ExhaustKey(id string) {
	s.change(func() { s.keys[id].UsageLimit, s.keys[id].UsedTimes = 1, 1 })
}

func (k setupKey) whole() setupKey {
	switch {
	case !k.Expires.IsZero() && time.Now().After(k.Expires):
		k.State = management.KeyExpired
	case k.Revoked:
		k.State = management.KeyRevoked
	case k.UsageLimit > 0 && k.UsedTimes >= k.UsageLimit:
		k.State = management.KeyOverused
	default:
		k.State, k.Valid = management.KeyValid, true
	}
	return k
}

func (k setupKey) masked() setupKey {
	k.Key = k.Key[:management.KeyPrefixLength] + "****"
	return k.whole()
}

func (s *Server) listKeys(call) ([]setupKey, *apiError) {
	answer := []setupKey{}
	for _, key := range s.keys {
		answer = append(answer, key.masked())
	}
	return answer, nil
}

func (s *Server) getKey(c call) (setupKey, *apiError) {
	id := c.PathValue("keyId")
	if s.keys[id] == nil {
		return setupKey{}, notFound("setup key", id)
	}
	return s.keys[id].masked(), nil
}

func (s *Server) createKey(c call) (setupKey, *apiError) {
	request, apiErr := decode[management.SetupKeyRequest](c)
	switch {
	case apiErr != nil:
	case request.Name == "":
		apiErr = invalid("setup key name shouldn't be empty")
	case request.Type != management.Reusable && request.Type != "one-off":
		apiErr = invalid("unknown setup key type " + request.Type)
	case request.ExpiresIn < 0:
		apiErr = invalid("expires_in cannot be in the past")
	case request.Type == "one-off" && request.UsageLimit > 1:
		apiErr = invalid("a one-off key cannot be used more than once")
	default:
		apiErr = s.checkAutoGroups(request.AutoGroups)
	}
	if apiErr != nil {
		return setupKey{}, apiErr
	}
	key := &setupKey{UpdatedAt: time.Now(), SetupKey: management.SetupKey{
		ID: s.newID("key"), Name: request.Name, Key: strings.ToUpper(uuid.NewString()), Type: request.Type,
		AutoGroups: append([]string{}, request.AutoGroups...), UsageLimit: request.UsageLimit,
		Ephemeral: request.Ephemeral, AllowExtraDNSLabels: request.AllowExtraDNSLabels,
	}}
	if request.ExpiresIn > 0 {
		key.Expires = time.Now().Add(time.Duration(request.ExpiresIn) * time.Second)
	}
	s.keys[key.ID] = key
	return key.whole(), nil
}

func (s *Server) updateKey(c call) (setupKey, *apiError) {
	id := c.PathValue("keyId")
	key := s.keys[id]
	update, apiErr := decode[management.SetupKeyUpdate](c)
	switch {
	case apiErr != nil:
	case update.AutoGroups == nil:
		apiErr = invalid("setup key auto_groups field is invalid")
	case key == nil:
		apiErr = notFound("setup key", id)
	case key.Revoked && !update.Revoked:
		apiErr = invalid("can't un-revoke a revoked setup key")
	default:
		apiErr = s.checkAutoGroups(update.AutoGroups)
	}
	if apiErr != nil {
		return setupKey{}, apiErr
	}
	key.AutoGroups, key.Revoked, key.UpdatedAt = update.AutoGroups, update.Revoked, time.Now()
	return key.masked(), nil
}

func (s *Server) checkAutoGroups(ids []string) *apiError {
	for _, id := range ids {
		if s.groups[id] == nil {
			return invalid("group not found: " + id)
		}
		if id == AllGroupID {
			return invalid("can't add All group to the setup key")
		}
	}
	return nil
}

func (s *Server) deleteKey(c call) (struct{}, *apiError) {
	id := c.PathValue("keyId")
	if s.keys[id] == nil {
		return struct{}{}, notFound("setup key", id)
	}
	delete(s.keys, id)
	return struct{}{}, nil
}
