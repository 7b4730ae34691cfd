package main

import (
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"
)

type report []row

// row is one figure. A zero floor was not measured.
type row struct {
	name         string
	value, floor float64
	target       target
	detail       string
}

// target is met by every value if it is the zero value.
type target struct {
	sign  string
	bound float64
}

func atMost(bound float64) target  { return target{"≤", bound} }
func atLeast(bound float64) target { return target{"≥", bound} }

func (t target) verdict(value float64) string {
	if t.sign == "" {
		return ""
	}
	text := t.sign + " " + strconv.FormatFloat(t.bound, 'f', -1, 64)
	if value != t.bound && (value > t.bound) == (t.sign == "≤") {
		text += " MISSED"
	}
	return text
}

func (r *report) add(figure row) { *r = append(*r, figure) }

func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nFIGURE\tTENURE\tFLOOR\tTARGET\tMEASURED")
	for _, figure := range *r {
		floor := ""
		if figure.floor > 0 {
			floor = fmt.Sprintf("%.2f", figure.floor)
		}
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\t%s\n", figure.name, figure.value, floor, figure.target.verdict(figure.value), figure.detail)
	}
	return table.Flush()
}

// compared returns the row of one time as a ratio to another.
func compared(name string, limit target, measured, reference time.Duration) row {
	precision := time.Microsecond
	if reference > time.Second {
		precision = 100 * time.Millisecond
	}
	return row{
		name: name, value: measured.Seconds() / reference.Seconds(), target: limit,
		detail: fmt.Sprint(measured.Round(precision), " against ", reference.Round(precision)),
	}
}
