// Package e2e tests the built platen against a real API server, Flux's real
// controllers and a real git server, all plain processes on loopback. Everything
// in it needs the build tag e2e; `make e2e` runs it.
package e2e
