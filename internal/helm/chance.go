package helm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
)

// The functions that depend on chance are replaced by stand-ins with two fixed
// results that differ throughout. Whether a result reaches the output is then a
// matter of comparing two renderings, and never of luck. Output that holds a
// stand-in's result is refused, so none is ever used as a secret.

// flipped records a call of an unstable function, and reports whether the call
// gives its second result in this execution.
func (c callback) flipped(function string) bool {
	made := c.record(&c.tracer.unstable, function)
	return c.tracer.flip != nil && c.tracer.flip(made)
}

const (
	letters   = "abcdefghijklmnopqrstuvwxyz"
	digits    = "123456789"
	hexDigits = "0123456789abcdef"
)

// draw returns made-up text that differs from call to call. The first and the
// second result of one call differ in every character.
func (c callback) draw(function, alphabet string, length int) string {
	shift := 0
	if c.flipped(function) {
		shift = 1
	}
	if c.tracer.draws == nil {
		c.tracer.draws = map[call]uint64{}
	}
	made := call{c.site, function}
	c.tracer.draws[made]++
	sequence := rand.NewPCG(uint64(c.site), c.tracer.draws[made])
	text := make([]byte, max(length, 0))
	for i := range text {
		number := int(sequence.Uint64() >> 40)
		text[i] = alphabet[(number+shift)%len(alphabet)]
	}
	return string(text)
}

func (c callback) drawBounded(function, alphabet string, length int) (string, error) {
	if err := c.checkSize(function, float64(length), maxOutputBytes); err != nil {
		return "", err
	}
	return c.draw(function, alphabet, length), nil
}

func (c callback) RandAlphaNum(n int) (string, error) {
	return c.drawBounded("randAlphaNum", letters, n)
}
func (c callback) RandAlpha(n int) (string, error)   { return c.drawBounded("randAlpha", letters, n) }
func (c callback) RandAscii(n int) (string, error)   { return c.drawBounded("randAscii", letters, n) } //nolint:revive,staticcheck // named after the function
func (c callback) RandNumeric(n int) (string, error) { return c.drawBounded("randNumeric", digits, n) }

func (c callback) RandBytes(n int) (string, error) {
	text, err := c.drawBounded("randBytes", letters, n)
	return base64.StdEncoding.EncodeToString([]byte(text)), err
}

func (c callback) RandInt(low, high int) (int, error) {
	if high <= low {
		return 0, fmt.Errorf("there is no number from %d up to %d", low, high)
	}
	if c.flipped("randInt") {
		return high - 1, nil
	}
	return low, nil
}

func (c callback) Uuidv4() string {
	h := c.draw("uuidv4", hexDigits, 30)
	return h[:8] + "-" + h[8:12] + "-4" + h[12:15] + "-a" + h[15:18] + "-" + h[18:]
}

func (c callback) Shuffle(text string) string {
	runes := []rune(text)
	slices.Sort(runes)
	if c.flipped("shuffle") {
		slices.Reverse(runes)
	}
	return string(runes)
}

func (c callback) Keys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, c.inMapOrder("keys", dict)...)
	}
	return keys
}

func (c callback) Values(dict map[string]any) []any {
	values := []any{}
	for _, key := range c.inMapOrder("values", dict) {
		values = append(values, dict[key])
	}
	return values
}

// inMapOrder stands in for Go's random order of keys: sorted at first, and reversed when flipped.
func (c callback) inMapOrder(function string, dict map[string]any) []string {
	keys := slices.Sorted(maps.Keys(dict))
	if len(keys) > 1 && c.flipped(function) {
		slices.Reverse(keys)
	}
	return keys
}

func (c callback) Bcrypt(string) string { return "$2a$10$" + c.draw("bcrypt", letters, 53) }

func (c callback) Htpasswd(user, _ string) string {
	if strings.Contains(user, ":") {
		return "invalid username: " + user
	}
	return user + ":$2a$10$" + c.draw("htpasswd", letters, 53)
}

func (c callback) EncryptAES(password, plain string) string {
	if plain == "" {
		return ""
	}
	if c.tracer.decrypted == nil {
		c.tracer.decrypted = map[string]string{}
	}
	encrypted := c.draw("encryptAES", letters, 64)
	c.tracer.decrypted[password+encrypted] = plain
	return encrypted
}

func (c callback) DecryptAES(password, encrypted string) (string, error) {
	if plain, ok := c.tracer.decrypted[password+encrypted]; ok {
		return plain, nil
	}
	return original[func(string, string) (string, error)]("decryptAES")(password, encrypted)
}

// certificate has the fields that templates read from a generated certificate.
type certificate struct{ Cert, Key string }

func (c callback) pem(function, label string) string {
	text := "-----BEGIN " + label + "-----\n" + c.draw(function, letters, 64) + "\n-----END " + label + "-----\n"
	c.tracer.pems = append(c.tracer.pems, text)
	return text
}

// certificate makes up a certificate, and also a key if key is empty.
func (c callback) certificate(function, key string) certificate {
	if key == "" {
		key = c.pem(function, "RSA PRIVATE KEY")
	}
	return certificate{Cert: c.pem(function, "CERTIFICATE"), Key: key}
}

func (c callback) GenPrivateKey(string) string   { return c.pem("genPrivateKey", "PRIVATE KEY") }
func (c callback) GenCA(string, int) certificate { return c.certificate("genCA", "") }

func (c callback) GenCAWithKey(_ string, _ int, key string) certificate {
	return c.certificate("genCAWithKey", key)
}

func (c callback) GenSelfSignedCert(_ string, _, _ []any, _ int) certificate {
	return c.certificate("genSelfSignedCert", "")
}

func (c callback) GenSelfSignedCertWithKey(_ string, _, _ []any, _ int, key string) certificate {
	return c.certificate("genSelfSignedCertWithKey", key)
}

func (c callback) GenSignedCert(_ string, _, _ []any, _ int, _ any) certificate {
	return c.certificate("genSignedCert", "")
}

func (c callback) GenSignedCertWithKey(_ string, _, _ []any, _ int, _ any, key string) certificate {
	return c.certificate("genSignedCertWithKey", key)
}

// BuildCustomCert is stable, but must accept what the stand-ins made.
func (c callback) BuildCustomCert(cert, key string) (any, error) {
	certPEM, _ := base64.StdEncoding.DecodeString(cert)
	keyPEM, _ := base64.StdEncoding.DecodeString(key)
	if slices.Contains(c.tracer.pems, string(certPEM)) {
		return certificate{Cert: string(certPEM), Key: string(keyPEM)}, nil
	}
	// The original is called by reflection, because sprig does not export the type of its result.
	build := reflect.ValueOf(original[any]("buildCustomCert"))
	results := build.Call([]reflect.Value{reflect.ValueOf(cert), reflect.ValueOf(key)})
	err, _ := results[1].Interface().(error)
	return results[0].Interface(), err
}
