// Package logging sends every log of the process, the libraries' included, to one place.
package logging

import (
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// From level 6 on, client-go logs URLs and headers, and then bodies, which can hold credentials.
const maxVerbosity = 5

// Options says what is logged, and how. The zero value logs JSON at the level info.
type Options struct {
	level       level
	encoder     encoder
	development bool
}

// AddFlags binds the options to the flags that Capsule's charts pass.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.Var(&o.level, "zap-log-level", fmt.Sprintf("debug, info, error, or a verbosity; more than %d adds nothing", maxVerbosity))
	flags.Var(&o.encoder, "zap-encoder", "json or console")
	flags.BoolVar(&o.development, "zap-devel", false, "log in the console format, at the level debug or finer")
	flags.String("zap-stacktrace-level", "", "accepted and without effect")
	flags.String("zap-time-encoding", "", "accepted and without effect: times are RFC 3339")
}

// Install returns a logger that writes to w, and makes the libraries use it.
func Install(w io.Writer, options Options) logr.Logger {
	threshold := slog.Level(options.level)
	if options.development {
		threshold = min(threshold, slog.LevelDebug)
	}
	settings := &slog.HandlerOptions{Level: threshold}
	var handler slog.Handler = slog.NewJSONHandler(w, settings)
	if options.development || options.encoder == "console" {
		handler = slog.NewTextHandler(w, settings)
	}
	logger := logr.FromSlogHandler(handler)
	ctrllog.SetLogger(logger)
	klog.SetLogger(logger)
	return logger
}

type level slog.Level

func (l *level) Type() string   { return "level" }
func (l *level) String() string { return slog.Level(*l).String() }

func (l *level) Set(text string) error {
	named := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "error": slog.LevelError, "panic": slog.LevelError}
	if threshold, known := named[strings.ToLower(text)]; known {
		*l = level(threshold)
		return nil
	}
	verbosity, err := strconv.Atoi(text)
	if err != nil || verbosity < 0 {
		return fmt.Errorf("%q is not debug, info, error or a number from 0 up", text)
	}
	*l = level(-min(verbosity, maxVerbosity))
	return nil
}

type encoder string

func (e *encoder) Type() string   { return "format" }
func (e *encoder) String() string { return string(*e) }

func (e *encoder) Set(text string) error {
	name := encoder(strings.ToLower(text))
	if name != "json" && name != "console" {
		return fmt.Errorf("%q is neither json nor console", text)
	}
	*e = name
	return nil
}
