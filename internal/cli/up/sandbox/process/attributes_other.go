//go:build !linux

package process

import "syscall"

// Only Linux can tie a child's life to that of a parent that is killed outright.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
