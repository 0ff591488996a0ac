package config

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A setting is one key of the file.
type setting struct {
	key     string
	allowed string
	// set decodes the value into c, and reports whether it is allowed.
	set func(c *Config, v value) bool
}

var settings = []setting{
	{"exempt_services", `a list of PAM service names, such as ["sshd"]`, func(c *Config, v value) (ok bool) {
		c.ExemptServices, ok = decodeServices(v)
		return ok
	}},
	{"look_back_services", `a list of lockers' or greeters' PAM service names, such as ["i3lock"]; never sudo or su`, func(c *Config, v value) (ok bool) {
		c.LookBackServices, ok = decodeServices(v)
		return ok && !slices.ContainsFunc(c.LookBackServices, c.ForbidsLookBack)
	}},
	{"allow_bluetooth_le", `true, false or "auto"`, func(c *Config, v value) bool {
		if allowed, ok := decode[bool](v); ok {
			c.AllowBluetoothLE = &allowed
			return true
		}
		text, _ := decode[string](v)
		return text == "auto"
	}},
	{"allow_remappers", "true or false", func(c *Config, v value) (ok bool) {
		c.AllowRemappers, ok = decode[bool](v)
		return ok
	}},
	{"relearn_days", "a whole number from 1 to 90", func(c *Config, v value) bool {
		days, ok := decode[int](v)
		c.RelearnPeriod = time.Duration(days) * day
		return ok && 1 <= days && days <= 90
	}},
	{"keyboard_pipe", `the absolute path of a FIFO, or "" for none`, func(c *Config, v value) (ok bool) {
		c.KeyboardPipe, ok = decode[string](v)
		return ok && (c.KeyboardPipe == "" || filepath.IsAbs(c.KeyboardPipe))
	}},
	{"sound", "true, false, or the absolute path of a sound server's socket", func(c *Config, v value) (ok bool) {
		if c.Sound.Enabled, ok = decode[bool](v); ok {
			return true
		}
		c.Sound.Socket, ok = decode[string](v)
		c.Sound.Enabled = true
		return ok && filepath.IsAbs(c.Sound.Socket)
	}},
}

func decodeServices(v value) ([]string, bool) {
	names, ok := decode[[]string](v)
	for i, name := range names {
		ok = ok && name != "" && !strings.ContainsAny(name, "/*,; \t\r\n")
		names[i] = strings.ToLower(name)
	}
	return names, ok
}
