package cache

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// codec turns values into entries and back. It uses CBOR, which is read three times
// as fast as JSON, and goes by the same exported fields and `json` tags.
type codec struct {
	encoder cbor.EncMode
	decoder cbor.DecMode
}

func newCodec() codec {
	// Only invalid options are an error, and these are fixed.
	encoder, _ := cbor.EncOptions{TextMarshaler: cbor.TextMarshalerTextString}.EncMode()
	decoder, _ := cbor.DecOptions{
		TextUnmarshaler:  cbor.TextUnmarshalerTextString,
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxArrayElements: math.MaxInt32,
	}.DecMode()
	return codec{encoder: encoder, decoder: decoder}
}

// Store is Put for a value, which the parts of tail follow as they are.
func (c *Cache) Store(key Key, value any, tail ...[]byte) {
	if data, err := c.codec.encoder.Marshal(value); err == nil {
		c.Put(key, append([][]byte{data}, tail...)...)
	}
}

// Load fills value from what Store was given, and returns the joined tail.
func (c *Cache) Load(key Key, value any) (tail []byte, found bool) {
	tail, err := c.codec.decoder.UnmarshalFirst(c.Get(key), value)
	return tail, err == nil
}
