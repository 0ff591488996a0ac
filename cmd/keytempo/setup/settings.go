package setup

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"keytempo/cmd/keytempo/stack"
	"keytempo/config"
	"keytempo/evdev"
)

// resolveSettingsPath follows a link, which writing would otherwise replace with a copy.
func resolveSettingsPath(root string) string {
	return stack.ResolvePath(root, filepath.Join(root, config.DefaultPath))
}

// PlanSound plans to turn the microphone on.
func PlanSound(root string) (Plan, error) {
	if settings, err := config.Load(resolveSettingsPath(root)); err != nil || settings.Sound.Enabled {
		return Plan{}, err
	}
	return planEdit(root, "This turns the microphone on:", settingEdit{"sound", "false", "true", ""})
}

// PlanLockers plans to add the installed lockers that need it to look_back_services.
func PlanLockers(root string) (Plan, error) {
	settings, err := config.Load(resolveSettingsPath(root))
	lockers := ListUnconfiguredLockers(stack.LoadRoot(root), settings)
	if err != nil || len(lockers) == 0 {
		return Plan{}, err
	}
	prefix := `["` + strings.Join(lockers, `", "`) + `"`
	if len(settings.LookBackServices) > 0 {
		prefix += ", "
	}
	return planEdit(root, "This lets keytempo judge typing at "+strings.Join(lockers, " and ")+":", settingEdit{"look_back_services", "[", prefix, "]"})
}

// PlanRemappers plans to trust uinput keyboards, if the machine has one.
func PlanRemappers(root string) (Plan, error) {
	settings, err := config.Load(resolveSettingsPath(root))
	hasRemapper := slices.ContainsFunc(evdev.Keyboards(root), func(k evdev.Keyboard) bool { return k.Software && !k.UHID })
	if err != nil || settings.AllowRemappers || !hasRemapper {
		return Plan{}, err
	}
	return planEdit(root, "This trusts the keyboards of remappers:", settingEdit{"allow_remappers", "false", "true", ""})
}

// A settingEdit replaces oldPrefix with newPrefix at the start of key's value. If the
// file lacks the key, its value is newPrefix and suffix.
type settingEdit struct{ key, oldPrefix, newPrefix, suffix string }

// planEdit keeps the rest of the settings file.
func planEdit(root, summary string, edit settingEdit) (Plan, error) {
	path := resolveSettingsPath(root)
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Plan{}, err
	}
	setting := regexp.MustCompile(`(?m)^(\x{feff}?[ \t]*["']?` + edit.key + `["']?[ \t]*=[ \t]*)` + regexp.QuoteMeta(edit.oldPrefix))
	after := setting.ReplaceAll(before, []byte("${1}"+edit.newPrefix))
	if !setting.Match(before) {
		if len(after) > 0 && after[len(after)-1] != '\n' {
			after = append(after, '\n')
		}
		after = append(after, edit.key+" = "+edit.newPrefix+edit.suffix+"\n"...)
	}
	return Plan{Summary: summary, Diff: formatDiff(path, before, path, after), Apply: func() error {
		if err := writeWorldReadable(path, after); err != nil || root != "/" {
			return err
		}
		return runCommand(exec.Command("systemctl", "try-reload-or-restart", "keytempod"))
	}}, nil
}
