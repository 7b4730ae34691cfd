package overlay

import "syscall"

func bindToDevice(socket int, name string) error { return syscall.BindToDevice(socket, name) }
