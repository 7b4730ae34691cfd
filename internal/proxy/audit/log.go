// Package audit records requests as audit.k8s.io/v1 events, with the API server's policy file and back ends. No event has a body.
package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"
	"gopkg.in/natefinch/lumberjack.v2"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/audit/policy"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/apiserver/plugin/pkg/audit/buffered"
	logbackend "k8s.io/apiserver/plugin/pkg/audit/log"
	"k8s.io/apiserver/plugin/pkg/audit/webhook"
)

// Options have the names and meanings of the API server's flags.
type Options struct {
	PolicyFile, LogPath, WebhookFile string
	MaxSize, MaxBackups, MaxAge      int
}

// DefaultOptions write to standard output.
func DefaultOptions() Options { return Options{LogPath: "-", MaxSize: 100} }

// AddFlags binds the options to flags, with the present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.PolicyFile, "audit-policy-file", o.PolicyFile,
		"an audit Policy, in place of recording the filtered reads; what happens under an AccessRequest is always recorded")
	flags.StringVar(&o.LogPath, "audit-log-path", o.LogPath, `the file of audit events, "-" for standard output, or "" for none`)
	flags.IntVar(&o.MaxSize, "audit-log-maxsize", o.MaxSize, "megabytes at which that file is rotated")
	flags.IntVar(&o.MaxBackups, "audit-log-maxbackup", o.MaxBackups, "rotated files to keep, or 0 for all")
	flags.IntVar(&o.MaxAge, "audit-log-maxage", o.MaxAge, "days to keep a rotated file, or 0 for ever")
	flags.StringVar(&o.WebhookFile, "audit-webhook-config-file", o.WebhookFile, "a kubeconfig that names a receiver of audit events")
}

// Log is where events go.
type Log struct {
	backend audit.Backend
	// policy is nil without a file.
	policy audit.PolicyRuleEvaluator
	stop   context.CancelFunc
}

// These are the API server's defaults for its webhook, but for a shorter wait.
var batches = buffered.BatchConfig{
	BufferSize: 10_000, MaxBatchSize: 400, MaxBatchWait: time.Second, ThrottleEnable: true, ThrottleQPS: 10, ThrottleBurst: 15,
	AsyncDelegate: true,
}

// Open returns a log that runs until it is closed.
func Open(ctx context.Context, options Options) (*Log, error) {
	l, backends := &Log{}, []audit.Backend{}
	if options.PolicyFile != "" {
		rules, err := policy.LoadPolicyFromFile(options.PolicyFile)
		if err != nil {
			return nil, fmt.Errorf("--audit-policy-file: %w", err)
		}
		l.policy = policy.NewPolicyRuleEvaluator(rules)
	}
	if options.LogPath != "" {
		out, err := options.writer()
		if err != nil {
			return nil, fmt.Errorf("--audit-log-path: %w", err)
		}
		backends = append(backends, logbackend.NewBackend(out, logbackend.FormatJson, auditv1.SchemeGroupVersion))
	}
	if options.WebhookFile != "" {
		retries := webhookutil.DefaultRetryBackoffWithInitialDelay(webhook.DefaultInitialBackoffDelay)
		receiver, err := webhook.NewBackend(options.WebhookFile, auditv1.SchemeGroupVersion, retries, nil)
		if err != nil {
			return nil, fmt.Errorf("--audit-webhook-config-file: %w", err)
		}
		backends = append(backends, buffered.NewBackend(receiver, batches))
	}
	if len(backends) == 0 {
		return nil, errNowhere
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.backend = audit.Union(backends...)
	return l, l.backend.Run(ctx.Done())
}

var errNowhere = errors.New("--audit-log-path is empty and there is no --audit-webhook-config-file, " +
	"so temporary access would leave no record")

func (o *Options) writer() (io.Writer, error) {
	if o.LogPath == "-" {
		return os.Stdout, nil
	}
	file := &lumberjack.Logger{Filename: o.LogPath, MaxSize: o.MaxSize, MaxBackups: o.MaxBackups, MaxAge: o.MaxAge}
	// It opens the file at the first write.
	_, err := file.Write(nil)
	return file, err
}

// Close sends what is buffered.
func (l *Log) Close() {
	l.stop()
	l.backend.Shutdown()
}
