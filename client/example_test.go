package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bridle-agent/bridle/client"
)

func Example() {
	ctx := context.Background()
	server := &client.Client{URL: "http://127.0.0.1:7700", Token: os.Getenv("BRIDLE_TOKEN")}

	run, err := server.Submit(ctx, client.Submission{Task: "Find the status of order PO-2026-1001", URL: "https://portal.example.com"})
	if err == nil {
		run, err = server.Wait(ctx, run.RunID)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Status, string(run.Data))
}
