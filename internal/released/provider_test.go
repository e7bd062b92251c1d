package released

import (
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"terraform-provider-ensure/provider"
)

var (
	_ = is[func(string) tfprotov5.ProviderServer](provider.New)
)
