package eval_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/eval"
)

func FuzzReplay(f *testing.F) {
	f.Add(`{"op":"learn","account":"a","down":[0,190,350,560],"up":[90,270,440,640],"level":[1,2,0,4]}`,
		`{"op":"login","account":"a","down":[0,0,1e9,1e300],"enter":1e308,"level":[1e308,1e-300,3,4]}`)
	f.Fuzz(func(t *testing.T, enrolmentRequest, request string) {
		var output bytes.Buffer
		if err := eval.Replay(strings.NewReader(strings.Repeat(enrolmentRequest+"\n", 6)+request+"\n{}\n"), &output, policy.Standard); err != nil {
			t.Fatal(err)
		}
		replies := strings.Split(strings.TrimSpace(output.String()), "\n")
		if last := replies[len(replies)-1]; !json.Valid([]byte(last)) || !strings.Contains(last, `\"op\" is \"\"`) {
			t.Fatalf("the last request got %s", last)
		}
	})
}
