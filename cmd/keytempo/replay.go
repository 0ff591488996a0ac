package main

import (
	"github.com/spf13/cobra"

	"keytempo/daemon/policy"
	"keytempo/eval"
)

func newReplayCommand() *cobra.Command {
	var strictnessName string
	var strictness policy.Strictness
	command := &cobra.Command{
		Use:   "replay",
		Short: "Run the detector on recorded typing, in memory",
		Long: `Replay runs the daemon's detector and learning rule in memory. It needs no
root, daemon or files. It reads one JSON request a line and writes one reply.

"op" is "learn" (the owner typed this), "score" (judge it), "login" (judge
it, then learn as the daemon would while enforcing) or "authenticate" (one whole
login: "samples" are its attempts, and it learns if "update" is true).
Times are milliseconds.`,
		Example: `  echo '{"op":"learn","account":"a","down":[0,190,350,560],"up":[90,270,440,640]}' | keytempo replay`,
		Args: func(c *cobra.Command, args []string) (err error) {
			if strictness, err = policy.ParseStrictness(strictnessName); err != nil {
				return err
			}
			return cobra.NoArgs(c, args)
		},
		RunE: func(c *cobra.Command, _ []string) error {
			return eval.Replay(c.InOrStdin(), c.OutOrStdout(), strictness)
		},
	}
	command.Flags().StringVar(&strictnessName, "strictness", policy.Standard.String(), "the policy's `level`: standard or strict")
	return command
}
