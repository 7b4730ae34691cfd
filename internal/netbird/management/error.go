package management

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const maxMessageBytes = 512

// Error is an answer other than 200.
type Error struct {
	Status int
	// Request is the method and path.
	Request string
	// Message is the server's own, and is empty if something else answered, such as a gateway.
	Message string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("NetBird answered %s with %d %s", e.Request, e.Status, http.StatusText(e.Status))
	if e.Message != "" {
		text += ": " + e.Message
	}
	return text
}

// StatusOf returns the HTTP status behind an error, or 0 if there was no answer.
func StatusOf(err error) int {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.Status
	}
	return 0
}

// IsNotFound reports whether the server itself said that an object does not exist. A gateway's 404 does not count, so that a
// routing error is not mistaken for a deletion.
func IsNotFound(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && answer.Status == http.StatusNotFound && answer.Message != ""
}

func messageOf(body []byte, token string) string {
	var answer struct {
		Message string `json:"message"`
		Code    int    `json:"code"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Code == 0 {
		return ""
	}
	// The server lower-cases what it quotes.
	message := regexp.MustCompile("(?i)"+regexp.QuoteMeta(token)).ReplaceAllString(answer.Message, "[token]")
	return strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
}
