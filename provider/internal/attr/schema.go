package attr

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Secret returns an optional, sensitive string.
func Secret(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Optional: true, Sensitive: true, Description: description}
}

// ValidateWith makes a validator for a string out of a check.
func ValidateWith(check func(string) error) schema.SchemaValidateFunc { //nolint:staticcheck // It gets the key.
	return func(value any, key string) ([]string, []error) {
		text, _ := value.(string)
		if err := check(text); err != nil {
			return nil, []error{fmt.Errorf("invalid %s: %w", key, err)}
		}
		return nil, nil
	}
}

// ValidateDuration accepts a duration that is not negative.
var ValidateDuration = ValidateWith(func(text string) error {
	if d, err := time.ParseDuration(text); err != nil || d < 0 {
		return fmt.Errorf(`%q is not a duration such as "90s" or "5m"`, text)
	}
	return nil
})

// ValidateTimeout accepts a duration above zero.
var ValidateTimeout = ValidateWith(func(text string) error {
	if d, err := time.ParseDuration(text); err != nil || d <= 0 {
		return fmt.Errorf(`%q is not a duration above zero, such as "90s" or "5m"`, text)
	}
	return nil
})

// BoolOrEnv returns a known bool or, where it is null, an environment variable.
// So an explicit false wins over the variable.
func BoolOrEnv(v cty.Value, variable string) (bool, error) {
	if !v.IsNull() {
		return v.True(), nil
	}
	text := cmp.Or(os.Getenv(variable), "false")
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%s must be true or false, not %q", variable, text)
	}
	return value, nil
}
