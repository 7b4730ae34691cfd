package management_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/test/fakes/fakenetbird"
)

func writeToken(t *testing.T, file, token string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(token), 0o600); err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, handler http.Handler) (client *management.Client, tokenFile string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	tokenFile = filepath.Join(t.TempDir(), "token")
	writeToken(t, tokenFile, fakenetbird.WriteToken+"\n")
	client, err := management.New(server.URL+"/", tokenFile)
	if err != nil {
		t.Fatal(err)
	}
	return client, tokenFile
}

func expect(t *testing.T, what string, err error, lastError string) {
	t.Helper()
	if (err == nil) != (lastError == "") || err != nil && (!strings.Contains(err.Error(), lastError) || strings.Contains(err.Error(), "nbp_")) {
		t.Errorf("%s: got %v, want %q and no token", what, err, lastError)
	}
}

func TestOnlySafeAddressesAreAccepted(t *testing.T) {
	for address, lastError := range map[string]string{
		"https://netbird.example:33073/prefix": "",
		"http://127.0.0.1:80":                  "",
		"http://[::1]":                         "",
		"http://localhost:80":                  "",
		"http://netbird.example":               "loopback only",
		"http://127.0.0.1.example":             "loopback only",
		"https://me:nbp_x@netbird.example":     "no credentials",
		"https://netbird.example?a":            "query",
		"netbird.example":                      "must look like",
		"":                                     "must look like",
	} {
		expect(t, address, management.CheckURL(address), lastError)
	}
}

func TestTheTokenIsReadAtEachRequest(t *testing.T) {
	client, file := connect(t, fakenetbird.New())
	for token, lastError := range map[string]string{
		fakenetbird.ReadToken: "", "nbp_expired": "401 Unauthorized: token invalid", "": "is empty", "nbp_a\nnbp_b": "one token",
	} {
		writeToken(t, file, token)
		_, err := client.Peers(t.Context())
		expect(t, token, err, lastError)
	}
	_, err := management.New("https://netbird.example", file+"-absent")
	expect(t, "no file", err, "reading the NetBird token")
}

func TestStrangeAnswersAreErrors(t *testing.T) {
	for lastError, answer := range map[string]http.HandlerFunc{
		"307 Temporary Redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"404 Not Found":         http.NotFound,
		"not the expected JSON": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"larger than 64 MiB": func(w http.ResponseWriter, _ *http.Request) {
			for range 65 {
				_, _ = io.WriteString(w, strings.Repeat(" ", 1<<20))
			}
		},
		"bad token [token]": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, `{"code": 401, "message": "bad `+strings.ToLower(r.Header.Get("Authorization"))+`"}`, http.StatusUnauthorized)
		},
	} {
		client, _ := connect(t, answer)
		_, err := client.Users(t.Context())
		expect(t, lastError, err, lastError)
		if management.IsNotFound(err) {
			t.Errorf("%s passes for a missing object", lastError)
		}
	}
}

func TestAnIDStaysInItsCollection(t *testing.T) {
	client, _ := connect(t, fakenetbird.New())
	for _, id := range []string{"..", "../peers", "a?name=All"} {
		if _, err := client.Group(t.Context(), id); !management.IsNotFound(err) {
			t.Errorf("%s: got %v", id, err)
		}
	}
}

func TestRenamingKeepsTheMembers(t *testing.T) {
	account := fakenetbird.New()
	account.SetPeer(management.Peer{ID: "laptop", Groups: []management.GroupRef{{ID: "dev", Name: "dev"}}})
	client, _ := connect(t, account)
	group, err := client.RenameGroup(t.Context(), "dev", "developers")
	if err != nil || group.Name != "developers" || len(group.Peers) != 1 {
		t.Errorf("got %+v and %v", group, err)
	}
}
