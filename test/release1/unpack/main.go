//go:build unix

// Unpack writes release 1's source into the folder that it is given, and prints the path of release 1's program.
// The JavaScript tests call it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/flashgate/flashgate/test/release1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: unpack FOLDER")
	}
	if err := release1.Unpack(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
	binary, err := release1.Binary(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(binary)
}
