package main

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	// quietPeriod without a write means that the controllers are done.
	quietPeriod = 2 * time.Second
	// Throughput is measured in turns, so that a slow second hits all sides alike.
	throughputTurns, throughputTurn = 6, 500 * time.Millisecond
)

// medians interleaves the calls. Each round starts with another, so that none always follows the same one.
func medians(ctx context.Context, rounds int, calls ...call) ([]time.Duration, error) {
	warmUp := rounds / 10
	samples := make([][]time.Duration, len(calls))
	for round := range warmUp + rounds {
		for turn := range calls {
			i, began := (round+turn)%len(calls), time.Now()
			if err := calls[i].do(ctx); err != nil {
				return nil, err
			}
			if round >= warmUp {
				samples[i] = append(samples[i], time.Since(began))
			}
		}
	}
	found := make([]time.Duration, len(calls))
	for i := range samples {
		slices.Sort(samples[i])
		found[i] = samples[i][rounds/2]
	}
	return found, nil
}

// throughputs returns how often a second the clients together complete each call.
func throughputs(ctx context.Context, calls ...call) ([]float64, error) {
	rates := make([]float64, len(calls))
	for range throughputTurns {
		for i, c := range calls {
			var done atomic.Int64
			began := time.Now()
			if err := inParallel(ctx, clients, func(ctx context.Context, _ int) (err error) {
				for ; err == nil && time.Since(began) < throughputTurn; done.Add(1) {
					err = c.do(ctx)
				}
				return err
			}); err != nil {
				return nil, err
			}
			rates[i] += float64(done.Load()) / time.Since(began).Seconds() / throughputTurns
		}
	}
	return rates, nil
}

// served are the API server's own counts of the requests that it has answered, whoever sent them.
type served struct{ writes, reviews float64 }

func (c *cluster) served(ctx context.Context) (counts served, err error) {
	body, err := c.api.get(admin, "/metrics").open(ctx)
	if err != nil {
		return counts, err
	}
	defer body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(body)
	for _, series := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		switch {
		case strings.HasSuffix(labels["resource"], "reviews"):
			counts.reviews += series.GetCounter().GetValue()
		case labels["resource"] == "leases", labels["dry_run"] != "", slices.Contains([]string{"GET", "LIST", "WATCH"}, labels["verb"]):
		default:
			counts.writes += series.GetCounter().GetValue()
		}
	}
	return counts, err
}

// countWrites counts those of an action and of all that follows from it, leases aside. Failed ones count.
func (c *cluster) countWrites(ctx context.Context, action func() error) (float64, error) {
	before, err := c.writesWhenQuiet(ctx)
	if err == nil {
		err = action()
	}
	if err != nil {
		return 0, err
	}
	after, err := c.writesWhenQuiet(ctx)
	return after - before, err
}

func (c *cluster) writesWhenQuiet(ctx context.Context) (float64, error) {
	for last := -1.0; ; time.Sleep(quietPeriod) {
		now, err := c.served(ctx)
		if err != nil || now.writes == last {
			return last, err
		}
		last = now.writes
	}
}
