package cli

import (
	"errors"
	"time"
)

// moment is a flag for a time.
type moment struct{ time.Time }

func (*moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(text string) (err error) {
	if offset, err := time.ParseDuration(text); err == nil {
		m.Time = time.Now().Add(offset).Round(0)
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if m.Time, err = time.Parse(layout, text); err == nil {
			return nil
		}
	}
	return errors.New("write a time with its zone (2027-03-01T09:00:00Z), a date (2027-03-01, midnight UTC) or a time from now (48h)")
}
