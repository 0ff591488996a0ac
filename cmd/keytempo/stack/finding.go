package stack

import "fmt"

// A Kind is a type of defect in a stack.
type Kind uint8

// Fixes are planned in this order.
const (
	TooLarge        Kind = iota // the includes expand beyond maxLines
	WrongControl                // keytempo's line has another control field
	Lockout                     // a module's success cannot end in a login
	Duplicate                   // keytempo runs twice on one path
	NoPasswordCheck             // keytempo's line is in a stack that takes no password
	TokenConflict               // a module takes a password and a code in one field
	Bypass                      // a password can succeed without keytempo's verdict
	EarlyPrompt                 // a module can prompt before keytempo
	MissingLine                 // a service takes a password, and lacks the line
	MissingToken                // use_first_pass relies on keytempo's prompt
	WrongPassword               // the stack succeeds after a failed password check

	// The remaining kinds are warnings.

	SecondPrompt     // a module ignores the token that keytempo set
	BeforeFaillock   // keytempo runs before pam_faillock preauth
	Passwordless     // something other than a password can succeed past the line
	IncludedFileOnly // as MissingLine, in a file that exists to be included
)

// IsProblem reports whether the kind defeats keytempo or breaks a login.
func (k Kind) IsProblem() bool { return k < SecondPrompt }

// A Finding is one defect of one service.
type Finding struct {
	Service string
	Kind    Kind
	Line    *Line // the cause
}

// A findingKey identifies a finding across edits.
type findingKey struct {
	service string
	kind    Kind
	origin  *Line
}

func (f Finding) getKey() findingKey {
	if f.Kind == MissingLine || f.Kind == IncludedFileOnly {
		return findingKey{f.Service, f.Kind, nil}
	}
	return findingKey{f.Service, f.Kind, f.Line.origin}
}

var descriptions = map[Kind]string{ //nolint:gosec // messages about passwords, not credentials
	TooLarge:        "the includes expand to too many lines to evaluate",
	Lockout:         "%s can accept a login that the stack then refuses",
	Duplicate:       "the line comes twice, and the second would find no typing",
	NoPasswordCheck: "the stack checks no password, so keytempo would take a PIN or other input for one",
	TokenConflict:   "%s reads a password and a code from one field, which conflicts with keytempo's line in either order",
	Bypass:          "%s can succeed past keytempo's line, so a password alone logs in",
	EarlyPrompt:     "%s can prompt before keytempo's line, which then sees no typing and refuses enforced accounts",
	MissingToken:    "%s has use_first_pass, but keytempo sets no password for an account that is not enforced",
	WrongPassword:   "a wrong password can get past %s, and the stack then succeeds",
	SecondPrompt:    "%s asks for the password a second time",
	BeforeFaillock:  "keytempo's line comes before %s preauth",
	Passwordless:    "%s admits a login without the password or its rhythm",
}

// String describes the finding. Services that share a defective line share its description.
func (f Finding) String() string {
	location := f.Line.Location() + ": "
	switch f.Kind {
	case MissingLine:
		return fmt.Sprintf("the service %q accepts a password without keytempo's line, through %s at %s", f.Service, f.Line.Module, f.Line.Location())
	case IncludedFileOnly:
		return fmt.Sprintf("%q lacks keytempo's line, which matters if a program uses it as a service and not as an include", f.Service)
	case WrongControl:
		return location + "the control field is " + f.Line.control + ", which can ignore a refusal or lock people out"
	case TooLarge, Duplicate, NoPasswordCheck:
		return location + descriptions[f.Kind]
	default:
		return location + fmt.Sprintf(descriptions[f.Kind], f.Line.Module)
	}
}

// describeManualFix says what the admin can do if no edit is safe.
func (f Finding) describeManualFix() string {
	switch f.Kind {
	case TokenConflict:
		return "let " + f.Line.Module + " prompt for its code separately, or list the service in exempt_services"
	case Passwordless:
		return "nothing, if that is meant; otherwise take that module out"
	case IncludedFileOnly:
		return "nothing, unless a program does"
	case WrongPassword, Lockout, TooLarge:
		return "correct the control fields and includes of this stack"
	case BeforeFaillock, SecondPrompt:
		return "leave the stack as it is"
	default:
		return "give the service its own copy of the lines that it includes, or list it in exempt_services"
	}
}
