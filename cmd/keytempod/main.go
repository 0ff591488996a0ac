// Keytempod verifies and learns password rhythms for pam_keytempo.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"keytempo/audio"
	"keytempo/config"
	"keytempo/daemon"
	"keytempo/daemon/bus"
	"keytempo/daemon/journal"
	"keytempo/daemon/store"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == audio.RecorderArg {
		fmt.Fprintln(os.Stderr, "keytempod:", audio.Record(os.Args[2:]))
		os.Exit(1)
	}
	configPath := flag.String("config", config.DefaultPath, "settings `file`; the defaults apply if it does not exist")
	stateDir := flag.String("state", store.DefaultDir, "state `directory`")
	check := flag.Bool("check", false, "check the settings file and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "keytempod: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}

	settings, configErr := config.Load(*configPath)
	if *check {
		if configErr != nil {
			fmt.Fprintln(os.Stderr, "keytempod:", configErr)
			os.Exit(1)
		}
		return
	}
	log := journal.NewLogger()
	if configErr != nil {
		// Without the daemon no enforced account can log in, not even with a
		// code. The defaults are the strictest settings, so a typo admits nobody.
		log.Error("bad settings; using the defaults", "reason", configErr)
		settings = config.Default()
	}
	if err := serve(settings, *configPath, *stateDir, log); err != nil {
		log.Error("stopped", "reason", err)
		os.Exit(1)
	}
}

func serve(settings config.Config, configPath, stateDir string, log *slog.Logger) error {
	// Key codes are passwords: keep them out of core dumps.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("disable core dumps: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	reloadSignals := make(chan os.Signal, 1)
	signal.Notify(reloadSignals, unix.SIGHUP)

	accounts := store.New(stateDir)
	if err := accounts.CreateDirectories(); err != nil {
		return err
	}
	d := daemon.New(settings, accounts, newClock(), log)
	defer d.Close()
	if settings.KeyboardPipe != "" {
		log.Warn("reading a pipe in place of keyboards", "pipe", settings.KeyboardPipe)
	}
	go func() {
		for range reloadSignals {
			reloadSettings(d, configPath, log)
		}
	}()
	return bus.Serve(ctx, d, log)
}

func reloadSettings(d *daemon.Daemon, path string, log *slog.Logger) {
	settings, err := config.Load(path)
	if err != nil {
		log.Error("bad settings; keeping the last good ones", "reason", err)
		return
	}
	d.Configure(settings)
	log.Info("reloaded")
}
