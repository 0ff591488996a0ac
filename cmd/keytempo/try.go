package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"keytempo/config"
	"keytempo/daemon/api"
	"keytempo/daemon/extract"
	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/evdev"
	"keytempo/model"
)

var phrases = []string{"orange violin", "quiet harbour", "silver meadow", "paper lantern", "winter garden"}

// A trial holds the in-memory profile of a temporary phrase.
type trial struct {
	*cobra.Command
	settings    config.Config
	input       *bufio.Scanner
	phrase      string
	sampleCount uint32

	keySequence extract.KeySequence
	account     simulation.Account
}

func newTryCommand() *cobra.Command {
	var t trial
	var configPath string
	command := &cobra.Command{
		Use:   "try",
		Short: "Feel it work, with a throw-away phrase and nothing stored",
		Long: `Try learns how you type a phrase, and then judges each further typing: hand the
keyboard to a friend. It needs no daemon or setup, stores nothing, and judges by
timing alone. It reads this machine's own keyboard, which takes root.

A profile this young errs more often than one that has settled.
The phrase is shown as you type, so never use a real password.`,
		Example: "  sudo keytempo try\n  sudo keytempo try --phrase 'my own words' --learn 20",
		Args: func(c *cobra.Command, args []string) error {
			if t.sampleCount < model.MinSamplesToScore {
				return fmt.Errorf("--learn must be %d or more", model.MinSamplesToScore)
			}
			if n := utf8.RuneCountInString(t.phrase); n > 0 && (n < model.MinKeys || n > model.MaxKeys) {
				return fmt.Errorf("--phrase must have %d to %d characters", model.MinKeys, model.MaxKeys)
			}
			return cobra.NoArgs(c, args)
		},
		RunE: func(c *cobra.Command, _ []string) (err error) {
			if t.settings, err = config.Load(configPath); err != nil {
				return err
			}
			t.Command, t.input = c, bufio.NewScanner(c.InOrStdin())
			t.phrase = cmp.Or(t.phrase, phrases[rand.IntN(len(phrases))])
			if err = t.run(); errors.Is(err, io.EOF) {
				c.Println("\nNothing was stored.")
				return nil
			}
			return err
		},
	}
	command.Flags().StringVar(&t.phrase, "phrase", "", "the `text` to type, in place of one picked for you")
	command.Flags().Uint32Var(&t.sampleCount, "learn", 12, "how many `typings` to learn from")
	command.Flags().StringVar(&configPath, "config", config.DefaultPath, "settings `file`, for its keyboard_pipe")
	return command
}

func (t *trial) run() error {
	t.Printf("Type %q and Enter, %d times, at your usual pace. Ctrl-D ends.\n", t.phrase, t.sampleCount)
	for learned := uint32(1); learned <= t.sampleCount; learned++ {
		sample, err := t.readSample()
		if err == nil {
			err = t.account.EnrolSample(sample)
		}
		if err != nil {
			return err
		}
		t.Printf("%s %d of %d\n", formatProgressBar(learned, t.sampleCount), learned, t.sampleCount)
	}
	t.Printf("\nLearned. Type it again, then let a friend try. A score of %.2f or more matches.\n", t.account.GetThreshold())
	for {
		sample, err := t.readSample()
		if err != nil {
			return err
		}
		result := t.account.Profile.ScoreSample(sample)
		t.account.State = policy.AccountState{} // each typing stands alone, and nothing locks
		switch verdict := t.account.Decide(result).Verdict; verdict {
		case policy.Match:
			t.Printf("%s     score %.2f\n", green.colourise(verdict.String()), result.Score)
		case policy.Mismatch:
			t.Printf("%s  score %.2f\n", red.colourise(verdict.String()), result.Score)
		case policy.NoEvidence:
			t.Println(yellow.colourise(verdict.String()) + ": too many corrections")
		}
	}
}

// readSample prompts until it gets a valid sample of the phrase.
func (t *trial) readSample() (model.Sample, error) {
	for {
		strokes, err := t.captureLine()
		if err != nil {
			return model.Sample{}, err
		}
		sample, err := t.extractSample(strokes)
		if errors.Is(err, policy.CauseNothingTyped) {
			return sample, errors.New("that was not typed on this machine's own keyboard")
		}
		if err == nil {
			return sample, nil
		}
		t.Printf("%s: %v\n", yellow.colourise("not counted"), err)
	}
}

// captureLine opens the keyboards for one line only, as the daemon does.
func (t *trial) captureLine() ([]evdev.Stroke, error) {
	keyboards, err := evdev.Open(evdev.DefaultSeat, t.settings.KeyboardPipe)
	if err != nil {
		return nil, err
	}
	defer keyboards.Close()
	if err := keyboards.Trouble(); errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: reading the keyboard takes root", api.ErrDenied)
	} else if err != nil {
		return nil, err
	}
	from := keyboards.Mark()
	t.Print("> ")
	if !t.input.Scan() {
		return nil, cmp.Or(t.input.Err(), io.EOF)
	}
	strokes, _ := keyboards.Line(from)
	for i := range strokes {
		strokes[i].Software = false // a trial grants no access, so synthetic input is harmless
	}
	return strokes, nil
}

func (t *trial) extractSample(strokes []evdev.Stroke) (sample model.Sample, err error) {
	defer clear(strokes)
	line, err := extract.ApplyEdits(strokes, evdev.Now(), 0)
	defer line.Wipe()
	switch {
	case err != nil:
		return sample, err
	case t.input.Text() != t.phrase:
		return sample, fmt.Errorf("the phrase is %q", t.phrase)
	case t.account.Profile != nil:
		return line.ExtractKnownSample(t.keySequence)
	}
	if t.keySequence, sample, err = line.ExtractNewSample([]byte(t.phrase)); err == nil {
		t.account.Profile, err = model.NewProfile(len(t.keySequence))
	}
	return sample, err
}
