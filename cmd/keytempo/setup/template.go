package setup

import (
	"regexp"
	"slices"
	"strings"

	"keytempo/cmd/keytempo/stack"
)

// The syntax of authselect-profiles(5).
var (
	templateOperator = regexp.MustCompile(`\{(continue if|stop if|include if|exclude if|imply "([^"]+)" if|if) ([^{}:|]+)(?::([^{}|]*)(?:\|([^{}|]*))?)?\}`)
	conditionToken   = regexp.MustCompile(`"[^"]*"|[()]|\w+`)
)

// evaluateCondition consumes tokens up to an unmatched ")". As in authselect,
// "and" and "or" have the same precedence.
func evaluateCondition(tokens, features []string) (result bool, rest []string) {
	operator, isNegated := "or", false
	for len(tokens) > 0 {
		token := tokens[0]
		tokens = tokens[1:]
		var operand bool
		switch token {
		case ")":
			return result, tokens
		case "and", "or":
			operator = token
			continue
		case "not":
			isNegated = !isNegated
			continue
		case "(":
			operand, tokens = evaluateCondition(tokens, features)
		default:
			operand = slices.Contains(features, strings.Trim(token, `"`))
		}
		if operand, isNegated = operand != isNegated, false; operator == "and" {
			result = result && operand
		} else {
			result = result || operand
		}
	}
	return result, nil
}

// renderTemplate returns what authselect generates from template with features,
// except that an excluded line stays as an empty one, to keep the numbering.
func renderTemplate(template string, features []string) string {
	features = slices.Clone(features)
	var lines []string
	for line := range strings.SplitSeq(template, "\n") {
		isExcluded, isStopped := false, false
		line = templateOperator.ReplaceAllStringFunc(line, func(operator string) string {
			match := templateOperator.FindStringSubmatch(operator)
			holds, _ := evaluateCondition(conditionToken.FindAllString(match[3], -1), features)
			switch match[1] {
			case "if":
				if holds {
					return match[4]
				}
				return match[5]
			case "include if", "exclude if":
				isExcluded = isExcluded || holds == (match[1] == "exclude if")
			case "continue if", "stop if":
				isStopped = holds == (match[1] == "stop if")
			default:
				if holds {
					features = append(features, match[2])
				}
			}
			return ""
		})
		if isStopped {
			break
		}
		if isExcluded {
			line = ""
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n") + "\n"
}

// listFeatureSets returns selected, and selected with any one or two of
// template's features toggled, since features can change after setup.
func listFeatureSets(template string, selected []string) [][]string {
	var names []string
	for _, match := range templateOperator.FindAllStringSubmatch(template, -1) {
		for _, token := range conditionToken.FindAllString(match[3], -1) {
			if name, isFeature := strings.CutPrefix(strings.TrimSuffix(token, `"`), `"`); isFeature && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	sets := [][]string{selected}
	for index, first := range names {
		toggled := toggleFeature(selected, first)
		sets = append(sets, toggled)
		for _, second := range names[:index] {
			sets = append(sets, toggleFeature(toggled, second))
		}
	}
	return sets
}

func toggleFeature(features []string, name string) []string {
	if index := slices.Index(features, name); index >= 0 {
		return slices.Delete(slices.Clone(features), index, index+1)
	}
	return append(slices.Clone(features), name)
}

// guardTemplate returns template with keytempo's line, or unchanged if it
// checks no password or has the line already.
func guardTemplate(template string, features []string) (string, error) {
	insertLine := func(number int) string {
		if number == 0 {
			return template
		}
		return strings.Join(slices.Insert(strings.Split(template, "\n"), number-1, stack.ModuleLine), "\n")
	}
	featureSets := listFeatureSets(template, features)
	number, err := stack.FindSharedPosition(func(number int) (variants []string) {
		edited := insertLine(number)
		for _, set := range featureSets {
			variants = append(variants, renderTemplate(edited, set))
		}
		return variants
	})
	return insertLine(number), err
}
