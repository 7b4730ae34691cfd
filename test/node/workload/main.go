// Command workload is what the tests' Pods run. With arguments it prints them and its input. Without, it serves HTTP.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	switch arguments := strings.Join(os.Args[1:], " "); {
	case arguments != "":
		fmt.Println(arguments)
		if _, err := io.Copy(os.Stdout, os.Stdin); err != nil {
			log.Fatal(err)
		}
		return
	case os.Getenv("HOSTNAME") != "":
		// Only a container has that variable. The Pod's sandbox runs this image too, and must leave the port free.
		go serve()
	}
	stopped := make(chan os.Signal, 1)
	signal.Notify(stopped, syscall.SIGTERM)
	<-stopped
}

func serve() {
	fmt.Println("serving on 8080")
	answer := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello from a Pod") })
	log.Fatal((&http.Server{Addr: ":8080", Handler: answer, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
