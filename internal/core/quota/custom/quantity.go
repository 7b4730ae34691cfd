package custom

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

const maxQuantityLength = 64

var (
	errOutOfRange = errors.New("the quantity is too long, or its exponent has more than two digits")
	vastExponent  = regexp.MustCompile(`[eE][+-]?\d{3}`)
)

// parseQuantity refuses the likes of 1e999999999: any field of any object can hold that text, and
// arithmetic on it takes minutes.
func parseQuantity(text string) (resource.Quantity, error) {
	if len(text) > maxQuantityLength || vastExponent.MatchString(text) {
		return resource.Quantity{}, errOutOfRange
	}
	return resource.ParseQuantity(text)
}
