//go:build !testclock

package main

import "keytempo/daemon"

func newClock() daemon.Clock { return daemon.SystemClock{} }
