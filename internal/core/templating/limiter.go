package templating

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// The limits of one rendering. All but maxTime are counts, so every replica gets the same result.
const (
	// maxBytes bounds the output, and each value on the way there.
	maxBytes = 1 << 20
	maxDepth = 100
	// maxSteps bounds the actions, loop rounds and calls.
	maxSteps = 100_000
	// maxWork bounds the bytes that all functions together read and make.
	maxWork = 32 << 20
	maxTime = 2 * time.Second
)

const (
	// Ordinary templates end before the first check of the deadline, so a stalled process cannot fail them.
	stepsPerClockCheck = 1024
	bytesPerItem       = 8
)

var (
	errTooLarge = fmt.Errorf("the output, or a value on the way, is larger than %d bytes or nested deeper than %d levels", maxBytes,
		maxDepth)
	errTooLong = fmt.Errorf("rendering takes more than %d steps", maxSteps)
	errTooMuch = fmt.Errorf("the functions would handle more than %d bytes", maxWork)
	errTooSlow = fmt.Errorf("rendering takes longer than %s", maxTime)
)

// limiter holds the output of one rendering, and what it has used so far.
type limiter struct {
	ctx      context.Context //nolint:containedctx // text/template passes none.
	output   strings.Builder
	steps    int
	work     float64
	deadline time.Time
}

func newLimiter(ctx context.Context) *limiter {
	return &limiter{ctx: ctx, deadline: time.Now().Add(maxTime)}
}

// Write implements io.Writer.
func (l *limiter) Write(text []byte) (int, error) {
	if err := l.step(0); err != nil {
		return 0, err
	}
	if l.output.Len()+len(text) > maxBytes {
		return 0, errTooLarge
	}
	return l.output.Write(text)
}

func (l *limiter) step(work float64) error {
	l.steps++
	l.work += work
	switch {
	case l.steps > maxSteps:
		return errTooLong
	case l.work > maxWork:
		return errTooMuch
	case l.steps%stepsPerClockCheck == 0 && time.Now().After(l.deadline):
		return errTooSlow
	}
	return l.ctx.Err()
}

func (l *limiter) handle(value any) error {
	size := sizeOf(value)
	if size > maxBytes {
		return errTooLarge
	}
	return l.step(float64(size))
}

// printable checks a value before it is printed, since printing builds all of a huge value before it writes any.
func (l *limiter) printable(value any) (any, error) { return value, l.handle(value) }

// guard returns the function, with its own type, under the limits. It stops a call with a panic, which
// text/template turns into the error of the call, since not every function can return one.
func (l *limiter) guard(f function) any {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	inner := reflect.ValueOf(f.call)
	return reflect.MakeFunc(inner.Type(), func(in []reflect.Value) []reflect.Value {
		call, arguments := inner.Call, make([]any, 0, len(in))
		for i, value := range in {
			if i < len(in)-1 || !inner.Type().IsVariadic() {
				arguments = append(arguments, value.Interface())
				continue
			}
			call = inner.CallSlice
			for _, item := range value.Seq2() {
				arguments = append(arguments, item.Interface())
			}
		}
		must(l.handle(arguments))
		var work float64
		if f.cost != nil {
			work = f.cost(arguments)
			must(l.step(work))
		}
		var results []reflect.Value
		if work >= slowWork {
			must(l.detach(func() { results = call(in) }))
		} else {
			results = call(in)
		}
		must(l.handle(results[0].Interface()))
		return results
	}).Interface()
}

// detached bounds the slow calls of a process, those that nobody waits for any more included.
var detached = make(chan struct{}, 4)

// detach waits for a call only until the context ends. The making of a key takes seconds, and cannot be interrupted.
func (l *limiter) detach(call func()) error {
	select {
	case detached <- struct{}{}:
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			<-detached
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("%v", cause)
			}
			close(done)
		}()
		call()
	}()
	select {
	case err := <-done:
		return err
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

// sizeOf gives up just past maxBytes, so it also ends on a value that contains itself.
func sizeOf(value any) int {
	total := 0
	var add func(value reflect.Value, depth int)
	add = func(value reflect.Value, depth int) {
		if value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		total += bytesPerItem
		if depth > maxDepth {
			total += maxBytes
		}
		switch value.Kind() {
		case reflect.String:
			total += value.Len()
		case reflect.Slice:
			for i := 0; i < value.Len() && total <= maxBytes; i++ {
				add(value.Index(i), depth+1)
			}
		case reflect.Map:
			for entries := value.MapRange(); total <= maxBytes && entries.Next(); {
				add(entries.Key(), depth+1)
				add(entries.Value(), depth+1)
			}
		}
	}
	add(reflect.ValueOf(value), 0)
	return total
}
