package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// A setting is a commented-out line of the default file, and the comment above it.
type setting struct{ Key, Default, Meaning string }

var settingBlock = regexp.MustCompile(`(?m)((?:^# .*\n)+)#(\w+) = (.*)`)

func readSettings(path string) ([]setting, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the Makefile names the file
	if err != nil {
		return nil, err
	}
	var settings []setting
	for _, block := range settingBlock.FindAllStringSubmatch(string(text), -1) {
		meaning := strings.TrimSpace(strings.ReplaceAll("\n"+block[1], "\n# ", "\n"))
		settings = append(settings, setting{Key: block[2], Default: block[3], Meaning: meaning})
	}
	if len(settings) == 0 {
		return nil, fmt.Errorf("%s shows no settings", path)
	}
	return settings, nil
}
