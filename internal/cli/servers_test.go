package cli

import (
	"strings"
	"testing"
)

func TestTheManagerTakesTheFlagsOfCapsulesChart(t *testing.T) {
	const usual = "--webhook-port=9443 --metrics-addr=:8080 --configuration-name=default --workers=1 --cache-sync-timeout=4m "
	for line, refusal := range map[string]string{
		usual + "--enable-leader-election --zap-log-level=4 --client-connection-qps=20 --client-connection-burst=30":       "",
		usual + "--enable-leader-election=true --zap-log-level=info --client-connection-qps=20.0 --zap-encoder=json":       "",
		"--zap-devel --zap-log-level=DEBUG --zap-encoder=Console --zap-stacktrace-level=panic --zap-time-encoding=iso8601": "",
		"--zap-devel=false --zap-log-level 10 --zap-stacktrace-level error --zap-time-encoding epoch":                      "",
		"--zap-log-level=loud": `"loud" is not debug, info, error or a number`,
		"--zap-log-level=-1":   `"-1" is not debug, info, error or a number`,
		"--zap-encoder=xml":    `"xml" is neither json nor console`,
	} {
		err := newManagerCommand().ParseFlags(strings.Fields(line))
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", line, err, refusal)
		}
	}
}
