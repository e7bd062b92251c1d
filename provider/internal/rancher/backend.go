// Package rancher is the provider's rancher block and its resources.
package rancher

import (
	"cmp"
	"os"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

const blockName = "rancher"

// Backend returns the rancher block and its resources.
func Backend() lifecycle.Backend {
	return lifecycle.Backend{
		Name: blockName, Block: block(), Connect: configure,
		Resources: []*lifecycle.Registration{etcdBackup().Register()},
		Actions:   map[string]*lifecycle.Action{etcdBackupType: etcdBackupAction()},
	}
}

func connect(s *lifecycle.Session) (*rancher.Client, error) {
	return lifecycle.Connection[*rancher.Client](s, blockName)
}

func block() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1,
		Description: "How to reach Rancher. A setting that is not in this block comes from the `RANCHER_*` variables.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"api_url": {
				Type: schema.TypeString, Optional: true,
				Description: "Rancher's address, with or without `/v3`. Defaults to `RANCHER_URL`.",
			},
			"token_key": attr.Secret("An API token that is not scoped to a cluster. Defaults to `RANCHER_TOKEN_KEY`, " +
				"unless the block sets `access_key` or `secret_key`."),
			"access_key": attr.Secret("An API key's access key, used if there is no `token_key`. Defaults to `RANCHER_ACCESS_KEY`."),
			"secret_key": attr.Secret("That API key's secret key. Defaults to `RANCHER_SECRET_KEY`."),
			"ca_certs": {
				Type: schema.TypeString, Optional: true,
				Description: "The PEM certificates to trust, instead of the system's. Defaults to `RANCHER_CA_CERTS`.",
			},
			"insecure": {
				Type: schema.TypeBool, Optional: true,
				Description: "Accepts any TLS certificate. Defaults to `RANCHER_INSECURE`, or `false`.",
			},
		}},
	}
}

func configure(s *lifecycle.Session, d attr.Values) lifecycle.Dial {
	config := rancher.Config{
		APIURL:    attr.StringOr(d, "rancher.0.api_url", os.Getenv("RANCHER_URL")),
		TokenKey:  attr.Get[string](d, "rancher.0.token_key"),
		AccessKey: attr.Get[string](d, "rancher.0.access_key"),
		SecretKey: attr.Get[string](d, "rancher.0.secret_key"),
		CACerts:   attr.StringOr(d, "rancher.0.ca_certs", os.Getenv("RANCHER_CA_CERTS")),
		UserAgent: s.UserAgent,
	}
	// A token from the environment must not override a key that the block names.
	if config.AccessKey == "" && config.SecretKey == "" {
		config.TokenKey = cmp.Or(config.TokenKey, os.Getenv("RANCHER_TOKEN_KEY"))
	}
	config.AccessKey = cmp.Or(config.AccessKey, os.Getenv("RANCHER_ACCESS_KEY"))
	config.SecretKey = cmp.Or(config.SecretKey, os.Getenv("RANCHER_SECRET_KEY"))

	return func() (any, error) {
		var err error
		config.Insecure, err = attr.BoolOrEnv(attr.At(s.Config, blockName, "insecure"), "RANCHER_INSECURE")
		if err != nil {
			return nil, err
		}
		return rancher.NewClient(config)
	}
}
