package evdev

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

type singleImporter struct{ *types.Package }

func (i singleImporter) Import(string) (*types.Package, error) { return i.Package, nil }

// checkFile type-checks one file. Errors are ignored, since only its constants are read.
func checkFile(t *testing.T, path string, imports types.Importer) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	checked, _ := (&types.Config{Importer: imports, Error: func(error) {}}).Check(file.Name.Name, files, []*ast.File{file}, nil)
	return checked
}

// The test evaluates ioctl.go against x/sys's constants for each Linux architecture of Go.
func TestIoctlNumbersOnEveryArchitecture(t *testing.T) {
	directory, err := exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	if err != nil {
		t.Fatal(err)
	}
	// _IOC_WRITE << _IOC_DIRSHIFT, from each architecture's asm/ioctl.h.
	for writeBits, architectures := range map[uint64][]string{
		1 << 30: {"386", "amd64", "arm", "arm64", "loong64", "riscv64", "s390x"},
		4 << 29: {"mips", "mipsle", "mips64", "mips64le", "ppc64", "ppc64le"},
	} {
		for _, architecture := range architectures {
			unix := checkFile(t, filepath.Join(strings.TrimSpace(string(directory)), "zerrors_linux_"+architecture+".go"), singleImporter{types.Unsafe})
			scope := checkFile(t, "ioctl.go", singleImporter{unix}).Scope()
			for name, expected := range map[string]uint64{"requestSetClock": writeBits | 0x445a0, "requestSetMask": writeBits | 0x104593} {
				if actual := scope.Lookup(name).(*types.Const).Val().String(); actual != strconv.FormatUint(expected, 10) {
					t.Errorf("%s: %s is %s, expected %d", architecture, name, actual, expected)
				}
			}
		}
	}
}
