package pam

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// What the module does inside libpam is tested in ../test.
func TestModuleExportsOnlyPAMEntryPointsAndUsesNoProcessState(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pam_keytempo.so")
	if output, err := exec.Command("make", "-C", "..", "BUILD="+dir, path).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	module, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer module.Close()
	symbols, err := module.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}

	forbidden := regexp.MustCompile(`^_*(pthread_create|thrd_create|clone|v?fork|exec.*|posix_spawn.*|system|` +
		`sig(nal|action|procmask)|alarm|(secure_)?getenv|exit|abort|v?f?printf(_chk)?|puts|sd_bus_flush.*)$`)
	var exported []string
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && elf.ST_BIND(s.Info) != elf.STB_LOCAL {
			exported = append(exported, s.Name)
		} else if forbidden.MatchString(s.Name) {
			t.Errorf("the module calls %s", s.Name)
		}
	}
	if slices.Sort(exported); !slices.Equal(exported, []string{"pam_sm_authenticate", "pam_sm_chauthtok", "pam_sm_setcred"}) {
		t.Errorf("the module exports %v", exported)
	}
}
