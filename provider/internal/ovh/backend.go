// Package ovh is the provider's ovh block and its resources.
package ovh

import (
	"sync"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

const blockName = "ovh"

// Backend returns the ovh block and its resources.
func Backend() lifecycle.Backend {
	return lifecycle.Backend{
		Name: blockName, Block: block(), Connect: configure,
		Resources: []*lifecycle.Registration{vrackAttachment().Register()},
	}
}

// connection is one run's client.
type connection struct {
	*ovh.Client
	// vrackOf holds the vRack that a Create of this run has chosen for each service.
	vrackOf sync.Map
	// restoresTo holds, by attachment ID, the vRack that destroy would move its member back to.
	restoresTo sync.Map
}

func connect(s *lifecycle.Session) (*connection, error) {
	return lifecycle.Connection[*connection](s, blockName)
}

func block() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1,
		Description: "How to reach OVHcloud, with an application key, an OAuth2 client or an access token. " +
			"A setting that is not in this block comes from the `OVH_*` variables, then from `./ovh.conf`, `~/.ovh.conf` and `/etc/ovh.conf`.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"endpoint": {
				Type: schema.TypeString, Optional: true,
				Description: "`ovh-eu` (the default), `ovh-ca`, `ovh-us`, `kimsufi-eu`, `kimsufi-ca`, `soyoustart-eu`, " +
					"`soyoustart-ca`, or the API's URL, which ends in `/1.0`. Defaults to `OVH_ENDPOINT`.",
			},
			"application_key":    attr.Secret("The application's key. Defaults to `OVH_APPLICATION_KEY`."),
			"application_secret": attr.Secret("The application's secret. Defaults to `OVH_APPLICATION_SECRET`."),
			"consumer_key":       attr.Secret("The key that lets the application act for an account. Defaults to `OVH_CONSUMER_KEY`."),
			"client_id":          attr.Secret("The ID of an OAuth2 client (a service account). Defaults to `OVH_CLIENT_ID`."),
			"client_secret":      attr.Secret("The OAuth2 client's secret. Defaults to `OVH_CLIENT_SECRET`."),
			"access_token":       attr.Secret("A bearer token. Defaults to `OVH_ACCESS_TOKEN`."),
			"token_url": {
				Type: schema.TypeString, Optional: true,
				Description: "The URL where the OAuth2 client gets its token. Needed only if `endpoint` is not `ovh-eu`, `ovh-ca` or `ovh-us`.",
			},
		}},
	}
}

func configure(s *lifecycle.Session, d attr.Values) lifecycle.Dial {
	given := ovh.Config{
		Endpoint:          attr.Get[string](d, "ovh.0.endpoint"),
		ApplicationKey:    attr.Get[string](d, "ovh.0.application_key"),
		ApplicationSecret: attr.Get[string](d, "ovh.0.application_secret"),
		ConsumerKey:       attr.Get[string](d, "ovh.0.consumer_key"),
		ClientID:          attr.Get[string](d, "ovh.0.client_id"),
		ClientSecret:      attr.Get[string](d, "ovh.0.client_secret"),
		TokenURL:          attr.Get[string](d, "ovh.0.token_url"),
		AccessToken:       attr.Get[string](d, "ovh.0.access_token"),
		UserAgent:         s.UserAgent,
	}
	return func() (any, error) {
		config, err := given.WithAmbient()
		if err != nil {
			return nil, err
		}
		client, err := ovh.NewClient(config)
		return &connection{Client: client}, err
	}
}
