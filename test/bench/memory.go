package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const memoryInterval = 100 * time.Millisecond

// memorySampler follows one manager process and one proxy process. All figures are in MiB.
type memorySampler struct {
	pids [2]int

	mu    sync.Mutex
	peaks memory
}

type memory struct {
	// own is what each has allocated, and program the resident part of the binary, which they share.
	own     [2]float64
	program float64
	// resident is each one's high-water mark, which counts the binary for both.
	resident [2]float64
}

func (m memory) total() float64 { return m.own[0] + m.own[1] + m.program }

// sampleMemory starts sampling the processes that run now.
func (c *cluster) sampleMemory() {
	sampler := &memorySampler{pids: [2]int{c.managerProcess.command.Process.Pid, c.proxyProcess.command.Process.Pid}}
	c.memory = sampler
	go func() {
		for _, err := sampler.sample(); err == nil; _, err = sampler.sample() {
			time.Sleep(memoryInterval)
		}
	}()
}

// sample returns the peaks so far.
func (m *memorySampler) sample() (memory, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, pid := range m.pids {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		raise := func(peak *float64, name string) error {
			_, line, _ := strings.Cut(string(status), name+":")
			var kibibytes float64
			_, err := fmt.Sscan(line, &kibibytes)
			*peak = max(*peak, kibibytes/1024)
			return err
		}
		if err := errors.Join(err, raise(&m.peaks.own[i], "RssAnon"), raise(&m.peaks.program, "RssFile"),
			raise(&m.peaks.resident[i], "VmHWM")); err != nil {
			return m.peaks, fmt.Errorf("reading the memory of a process, which needs Linux, and that it has not passed its cap: %w", err)
		}
		if m.peaks.resident[i] > memoryLimits[i] {
			// As the kernel would, under the chart's limit.
			return m.peaks, errors.Join(fmt.Errorf("a process has passed its cap of %.0f MiB", memoryLimits[i]), syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	return m.peaks, nil
}

// processorSeconds returns the time that a process has run for.
func (m *memorySampler) processorSeconds(process int) (float64, error) {
	const skippedFields, ticksPerSecond = 11, 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.pids[process]))
	if err != nil {
		return 0, err
	}
	var user, system float64
	_, afterName, _ := strings.Cut(string(stat), ") ")
	_, err = fmt.Sscan(strings.Join(strings.Fields(afterName)[skippedFields:], " "), &user, &system)
	return (user + system) / ticksPerSecond, err
}

func (b *bench) reportMemory(name string, limit target, c *cluster) error {
	peaks, err := c.memory.sample()
	b.report.add(row{
		name: name, value: peaks.total(), target: limit,
		detail: fmt.Sprintf("manager %.0f, proxy %.0f, their binary %.0f", peaks.own[0], peaks.own[1], peaks.program),
	})
	b.report.add(row{name: "The same with the binary counted twice", value: peaks.resident[0] + peaks.resident[1], target: limit})
	return err
}
