package eval_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/test/typist"
)

type reply struct {
	Score *float64
	Match bool
	Error string

	Accepted     bool
	AttemptCount int `json:"attempt_count"`
}

func runReplay(t *testing.T, requests ...string) []reply {
	t.Helper()
	var output bytes.Buffer
	if err := eval.Replay(strings.NewReader(strings.Join(requests, "\n")), &output, policy.Standard); err != nil {
		t.Fatal(err)
	}
	replies := make([]reply, len(requests))
	for i, decoder := 0, json.NewDecoder(&output); i < len(replies); i++ {
		if err := decoder.Decode(&replies[i]); err != nil {
			t.Fatal(err)
		}
	}
	return replies
}

func formatRequest(t *testing.T, op, account string, keyTimes eval.KeyTimes) string {
	t.Helper()
	text, err := json.Marshal(keyTimes)
	if err != nil {
		t.Fatal(err)
	}
	return `{"op":"` + op + `","account":"` + account + `",` + string(text[1:])
}

func TestOnlyLearnAndMatchingLoginUpdateProfile(t *testing.T) {
	genuine, impostor := typist.NewSynthetic(1, 12), typist.NewSynthetic(2, 12)
	var enrolment []string
	for range 25 {
		enrolment = append(enrolment, formatRequest(t, "learn", "a", genuine.NextSample()))
	}
	probe := formatRequest(t, "score", "a", genuine.NextSample())
	for _, c := range []struct {
		op, account    string
		source         *typist.Synthetic
		match, updates bool
	}{
		{"score", "a", genuine, true, false},
		{"login", "a", genuine, true, true},
		{"login", "a", impostor, false, false},
		{"learn", "a", impostor, false, true},
		{"learn", "b", impostor, false, false},
	} {
		r := runReplay(t, append(enrolment, probe, formatRequest(t, c.op, c.account, c.source.NextSample()), probe)...)[len(enrolment):]
		if r[1].Error != "" || r[1].Match != c.match || (*r[0].Score != *r[2].Score) != c.updates {
			t.Errorf("%s on %s: got %+v, and the probe went from %v to %v", c.op, c.account, r[1], *r[0].Score, *r[2].Score)
		}
	}
}

func TestReplayContinuesAfterInvalidRequest(t *testing.T) {
	const learn = `{"op":"learn","account":"a",`
	const valid = learn + `"down":[0,100,200,300]}`
	for invalid, expected := range map[string]string{
		`nonsense`: "not a JSON request",
		`{"op":"forget","account":"a","down":[0,1,2,3]}`: `"op" is "forget"`,
		`{"op":"learn","account":7}`:                     `"account" cannot be a JSON number`,
		"{\"op\":\"learn\",\"account\":\"\xe9\"}":        "not UTF-8",
		`{"op":"learn","down":[0,1,2,3]}`:                `"account" is missing`,
		`{"op":"score","account":"b","down":[0,1,2,3]}`:  "has learned nothing",
		learn + `"down":[0,1,2]}`:                        "must have 4 to 128",
		learn + `"down":[0,1,2,3,4]}`:                    "has learned 4",
		learn + `"down":[0,null,2,3]}`:                   "must be a number",
		learn + `"down":[0,1,2,1e999]}`:                  "must be a number",
		learn + `"down":[0,2,1,3]}`:                      "key 3 is pressed before key 2",
		learn + `"down":[0,1,2,3],"up":[1,2,3]}`:         `"up" has 3 entries`,
		learn + `"down":[0,1,2,3],"up":[1,0,3,4]}`:       "key 2 is released before",
		learn + `"down":[0,1,2,3],"enter":2}`:            "Enter comes before",
		strings.Repeat("x", 1<<20):                       "longer than 256 KiB",
	} {
		r := runReplay(t, valid, invalid, valid)
		if !strings.HasPrefix(r[1].Error, "line 2: ") || !strings.Contains(r[1].Error, expected) || r[2].Error != "" {
			t.Errorf("%.60s: got %+v", invalid, r[1:])
		}
	}
}

func TestReadCorpus(t *testing.T) {
	read := func(text string) ([]eval.Record, error) {
		path := filepath.Join(t.TempDir(), "synthetic.jsonl")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return eval.ReadCorpus(path)
	}
	const first = `{"typist":"t","phrase":"p","day":1,"down":[0,1,2,3]}`
	const second = `{"typist":null,"phrase":"p","day":1,"down":[0,2,4,6],"enter":null}`
	expected := []eval.Record{
		{Typist: "t", Phrase: "p", Day: 1, KeyTimes: eval.KeyTimes{Down: []eval.Millis{0, 1, 2, 3}}},
		{Phrase: "p", Day: 1, KeyTimes: eval.KeyTimes{Down: []eval.Millis{0, 2, 4, 6}}},
	}
	for _, text := range []string{first + "\n" + second, "\ufeff" + first + "\r\n\r\n " + second + "\r\n"} {
		if got, err := read(text); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	if _, err := read(first + "\n\n" + `{"down":[0]}`); err == nil || !strings.Contains(err.Error(), `synthetic.jsonl:3: "down" has 1`) {
		t.Errorf("got %v", err)
	}
}

func TestAuthenticateRunsOneLogin(t *testing.T) {
	genuine, impostor := typist.NewSynthetic(1, 12), typist.NewSynthetic(2, 12)
	var enrolment []string
	for range 25 {
		enrolment = append(enrolment, formatRequest(t, "learn", "a", genuine.NextSample()))
	}
	probe := formatRequest(t, "score", "a", genuine.NextSample())
	// g is a genuine attempt, and i an impostor's.
	for _, c := range []struct {
		attempts                  string
		update, accepted, changed bool
		minCount, maxCount        int
	}{
		{"gi", true, true, true, 1, 1},
		{"gi", false, true, false, 1, 1},
		{"ig", true, true, true, 2, 2},
		{"i", true, false, false, 1, 1},
		{"iiiig", true, false, false, 2, 4},
	} {
		var samples []eval.KeyTimes
		for _, attempt := range c.attempts {
			samples = append(samples, map[rune]*typist.Synthetic{'g': genuine, 'i': impostor}[attempt].NextSample())
		}
		text, err := json.Marshal(samples)
		if err != nil {
			t.Fatal(err)
		}
		login := fmt.Sprintf(`{"op":"authenticate","account":"a","update":%t,"samples":%s}`, c.update, text)
		r := runReplay(t, append(enrolment, probe, login, probe)...)[len(enrolment):]
		if r[1].Error != "" || r[1].Accepted != c.accepted || r[1].AttemptCount < c.minCount || r[1].AttemptCount > c.maxCount ||
			(*r[0].Score != *r[2].Score) != c.changed || !r[2].Match {
			t.Errorf("%+v: reply is %+v, and the probe went from %v to %v", c, r[1], *r[0].Score, *r[2].Score)
		}
	}
}
