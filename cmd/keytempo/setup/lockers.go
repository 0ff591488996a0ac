package setup

import (
	"slices"

	"keytempo/cmd/keytempo/stack"
	"keytempo/config"
)

// lookBackServices are lockers that take keys before they call PAM, and set no LockedHint.
var lookBackServices = []string{"cinnamon-screensaver", "gtklock", "i3lock", "swaylock", "waylock"}

// ListUnconfiguredLockers returns the lockers in system at which keytempo would see no
// typing, because look_back_services lacks them.
func ListUnconfiguredLockers(system *stack.System, settings config.Config) []string {
	return slices.DeleteFunc(system.ListServices(), func(service string) bool {
		return !slices.Contains(lookBackServices, service) || !system.HasModule(service) || settings.LooksBack(service) || settings.Exempts(service)
	})
}
