package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"keytempo/config"
)

func loadConfig(t *testing.T, text string) (config.Config, error) {
	path := filepath.Join(t.TempDir(), "keytempo.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestShippedSettingsShowEveryKeyAtItsDefault(t *testing.T) {
	settings, err := readSettings("../keytempo.toml")
	if err != nil {
		t.Fatal(err)
	}
	var documented, lines []string
	for _, s := range settings {
		documented, lines = append(documented, s.Key), append(lines, s.Key+" = "+s.Default)
	}
	got, err := loadConfig(t, strings.Join(lines, "\n"))
	if len(got.ExemptServices)+len(got.LookBackServices) == 0 {
		got.ExemptServices, got.LookBackServices = nil, nil
	}
	if err != nil || !reflect.DeepEqual(got, config.Default()) {
		t.Errorf("uncommented, the file gives %+v, %v", got, err)
	}

	_, err = loadConfig(t, "unknown = 1")
	if err == nil {
		t.Fatal("an unknown key was accepted")
	}
	_, list, _ := strings.Cut(err.Error(), "the keys are ")
	if keys := strings.Split(list, ", "); !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(documented))) {
		t.Errorf("the file shows %v; the keys are %v", documented, keys)
	}
}
