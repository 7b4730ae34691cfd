//go:build !linux

package overlay

import "errors"

func bindToDevice(int, string) error { return errors.New("only Linux can bind a socket to a device") }
