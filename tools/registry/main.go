// Command registry keeps images in memory, at the address that it is given. The tests with a real node push to it and pull from it.
package main

import (
	"log"
	"net/http"
	"os"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

func main() {
	log.Fatal((&http.Server{Addr: os.Args[1], Handler: registry.New(), ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
