package main

import (
	"fmt"
	"os/user"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"keytempo/daemon/api"
)

// maxConnections is four times dbus-broker's default quota of descriptors.
const maxConnections = 16384

// floodBus connects until the system bus refuses, and then keeps a call to the
// daemon in flight on every connection until it is killed. It prints the
// connection count and the refusal, and then the reply count once a second.
func floodBus() error {
	account, err := user.Current()
	if err != nil {
		return err
	}
	var connections []*dbus.Conn
	for {
		connection, err := dbus.ConnectSystemBus()
		if err != nil {
			fmt.Printf("%d connections, then: %v\n", len(connections), err)
			break
		}
		if connections = append(connections, connection); len(connections) == maxConnections {
			return fmt.Errorf("the bus accepted %d connections, expected a refusal", maxConnections)
		}
	}

	var replyCount atomic.Int64
	for _, connection := range connections {
		go func() {
			for connection.Connected() {
				// Any reply will do: the daemon may answer, deny or shed the call.
				connection.Object(api.Name, api.Path).Call(api.AccountInterface+".Status", 0, account.Username)
				replyCount.Add(1)
			}
		}()
	}
	for range time.Tick(time.Second) {
		fmt.Printf("%d replies\n", replyCount.Load())
	}
	return nil
}
