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
	level                slog.Level
	console, development bool
}

// AddFlags binds the options to the flags that Capsule's charts pass.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.Func("zap-log-level", fmt.Sprintf("debug, info (default), error, or a verbosity of up to %d", maxVerbosity), o.setLevel)
	flags.Func("zap-encoder", "json, the default, or console", o.setEncoder)
	flags.BoolVar(&o.development, "zap-devel", false, "log in the console format, at the level debug or finer")
	flags.String("zap-stacktrace-level", "", "accepted and without effect")
	flags.String("zap-time-encoding", "", "accepted and without effect: times are RFC 3339")
}

// Install returns a logger that writes to w, and makes the libraries use it.
func Install(w io.Writer, options Options) logr.Logger {
	threshold := options.level
	if options.development {
		threshold = min(threshold, slog.LevelDebug)
	}
	settings := &slog.HandlerOptions{Level: threshold}
	var handler slog.Handler = slog.NewJSONHandler(w, settings)
	if options.development || options.console {
		handler = slog.NewTextHandler(w, settings)
	}
	logger := logr.FromSlogHandler(handler)
	ctrllog.SetLogger(logger)
	klog.SetLogger(logger)
	return logger
}

func (o *Options) setLevel(text string) error {
	named := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "error": slog.LevelError, "panic": slog.LevelError}
	if threshold, known := named[strings.ToLower(text)]; known {
		o.level = threshold
		return nil
	}
	verbosity, err := strconv.Atoi(text)
	if err != nil || verbosity < 0 {
		return fmt.Errorf("%q is not debug, info, error or a number from 0 up", text)
	}
	o.level = slog.Level(-min(verbosity, maxVerbosity))
	return nil
}

func (o *Options) setEncoder(text string) error {
	o.console = strings.EqualFold(text, "console")
	if !o.console && !strings.EqualFold(text, "json") {
		return fmt.Errorf("%q is neither json nor console", text)
	}
	return nil
}
