// Package parity compares the platen command with `helm template`, on a folder
// of charts. It holds only tests; `make parity CHARTS=DIR` runs them.
package parity
