package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"handoffd/internal/config"
	"handoffd/internal/connex"
	"handoffd/internal/filing"
	"handoffd/internal/mask"
	"handoffd/migrations"
	"handoffd/store"
)

// senderVersion must be the same in a caller and its sender.
func senderVersion() string {
	return fmt.Sprintf("%s (database format %d)", buildVersion(), migrations.Latest)
}

func senderStarter(settings *config.Settings) filing.Start {
	return filing.NewSenderStarter(senderVersion(), filing.SenderSettings{
		Home:     settings.Home,
		Timeout:  settings.Timeout,
		Schedule: strings.TrimSpace(settings.Sources["schedule"].Value),
	}).Start
}

func startedAsSender() bool { return len(os.Args) == 2 && os.Args[1] == filing.SenderCommand }

// runSender is the whole of a sender's process. A filing waits for it, so it
// builds no commands and reads no configuration.
func runSender(ctx context.Context) (status int) {
	link, given, err := filing.Accept(ctx, senderVersion())
	if err != nil {
		return statusFailed
	}
	defer link.Close() // last, since it tells the caller that the file is closed
	schedule, err := config.ParseSchedule(given.Schedule)
	if err != nil {
		return statusFailed
	}
	settings := config.Settings{Home: given.Home}
	database := store.New(settings.Database())
	defer database.Close()
	masker := mask.New()
	filing.Sender{
		Store:    database,
		Client:   connex.New(given.Timeout, buildVersion(), masker),
		Masker:   masker,
		Schedule: schedule,
		Now:      time.Now,
	}.Run(ctx, link)
	return 0
}
