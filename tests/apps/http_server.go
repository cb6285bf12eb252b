// An HTTP server for go.sh: http_server PORT DIRECTORY.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
)

func main() {
	address := "localhost:" + os.Args[1]

	http.Handle("/", http.FileServer(http.Dir(os.Args[2])))
	http.HandleFunc("/relay", func(w http.ResponseWriter, r *http.Request) {
		reply, err := http.Get("http://" + address + "/large")
		if err != nil {
			log.Fatal(err)
		}
		defer reply.Body.Close()
		io.Copy(w, reply.Body)
	})
	http.HandleFunc("/interface", func(w http.ResponseWriter, r *http.Request) {
		interfaces, err := net.Interfaces()
		if err != nil {
			log.Fatal(err)
		}
		addresses, err := interfaces[0].Addrs()
		fmt.Fprint(w, interfaces[0].Name, " ", addresses, " ", err)
	})
	http.HandleFunc("/quit", func(http.ResponseWriter, *http.Request) { os.Exit(0) })
	log.Fatal(http.ListenAndServe(address, nil))
}
