package manpage

import "strings"

// Unescaped, roff sets these as typographic characters that a shell does not accept.
var glyphEscaper = strings.NewReplacer(`\-`, `\-`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`)

// EscapeText makes roff print text literally.
func EscapeText(text string) string {
	lines := strings.Split(glyphEscaper.Replace(strings.ReplaceAll(text, `\`, `\e`)), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, ".") {
			lines[i] = `\&` + line
		}
	}
	return strings.Join(lines, "\n")
}

// FormatParagraphs returns roff that refills each paragraph of text, except the
// preformatted ones.
func FormatParagraphs(text string) string {
	paragraphs := strings.Split(EscapeText(text), "\n\n")
	for i, paragraph := range paragraphs {
		if isPreformatted(paragraph) {
			paragraphs[i] = ".EX\n" + paragraph + "\n.EE"
		}
	}
	return strings.Join(paragraphs, "\n.PP\n")
}

// isPreformatted reports whether paragraph is indented, or aligned with spaces.
func isPreformatted(paragraph string) bool {
	return strings.HasPrefix(paragraph, "\t") || strings.Contains(paragraph, "  ")
}
