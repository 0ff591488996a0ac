package model

import (
	_ "embed"
	"sync"

	"keytempo/model/network"
)

// encodedWeights are a profile's only information about other typists' timing. "make fit"
// writes them.
//
//go:embed weights.bin
var encodedWeights []byte

// GetDefaultNetwork returns the network of NewProfile and Restore. It must not be modified.
var GetDefaultNetwork = sync.OnceValue(func() *network.Network {
	n, err := network.Decode(encodedWeights)
	if err != nil {
		panic(err) // the file is embedded, so this is a build error
	}
	return n
})
