// Manual generates keytempo.toml(5) from a template and the commented settings file.
//
//	manual keytempo.toml.5.in keytempo.toml
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"keytempo/packaging/manual/manpage"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: manual TEMPLATE SOURCE")
		os.Exit(2)
	}
	page, err := renderTemplate(os.Args[1], os.Args[2])
	if err == nil {
		_, err = os.Stdout.WriteString(page)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func renderTemplate(templatePath, source string) (string, error) {
	t, err := template.New(filepath.Base(templatePath)).Funcs(template.FuncMap{
		"settings": func() ([]setting, error) { return readSettings(source) },
		"escape":   manpage.EscapeText,
		"prose":    manpage.FormatParagraphs,
	}).ParseFiles(templatePath)
	if err != nil {
		return "", err
	}
	var page strings.Builder
	err = t.Execute(&page, nil)
	return page.String(), err
}
