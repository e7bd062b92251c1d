package provider

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/ovh"
)

func ovhBlock() *schema.Schema {
	secret := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Optional: true, Sensitive: true, Description: description}
	}
	return &schema.Schema{
		Type: schema.TypeList, Optional: true, MaxItems: 1,
		Description: "How to reach OVHcloud, with an application key, an OAuth2 client or an access token. " +
			"What is left out comes from the `OVH_*` variables, then from `./ovh.conf`, `~/.ovh.conf` and `/etc/ovh.conf`.",
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			"endpoint": {
				Type: schema.TypeString, Optional: true,
				Description: "`ovh-eu` (the default), `ovh-ca`, `ovh-us`, `kimsufi-eu`, `kimsufi-ca`, `soyoustart-eu`, " +
					"`soyoustart-ca`, or the API's URL, which ends in `/1.0`. Defaults to `OVH_ENDPOINT`.",
			},
			"application_key":    secret("The application's key. Defaults to `OVH_APPLICATION_KEY`."),
			"application_secret": secret("The application's secret. Defaults to `OVH_APPLICATION_SECRET`."),
			"consumer_key":       secret("The key that lets the application act for an account. Defaults to `OVH_CONSUMER_KEY`."),
			"client_id":          secret("The ID of an OAuth2 client (a service account). Defaults to `OVH_CLIENT_ID`."),
			"client_secret":      secret("The OAuth2 client's secret. Defaults to `OVH_CLIENT_SECRET`."),
			"access_token":       secret("A bearer token. Defaults to `OVH_ACCESS_TOKEN`."),
			"token_url": {
				Type: schema.TypeString, Optional: true,
				Description: "Where the OAuth2 client gets its token. Needed only if `endpoint` is not `ovh-eu`, `ovh-ca` or `ovh-us`.",
			},
		}},
	}
}

func connectOVH(s *session, d *schema.ResourceData) func() (*ovh.Client, error) {
	given := ovh.Config{
		Endpoint:          get[string](d, "ovh.0.endpoint"),
		ApplicationKey:    get[string](d, "ovh.0.application_key"),
		ApplicationSecret: get[string](d, "ovh.0.application_secret"),
		ConsumerKey:       get[string](d, "ovh.0.consumer_key"),
		ClientID:          get[string](d, "ovh.0.client_id"),
		ClientSecret:      get[string](d, "ovh.0.client_secret"),
		TokenURL:          get[string](d, "ovh.0.token_url"),
		AccessToken:       get[string](d, "ovh.0.access_token"),
		UserAgent:         s.userAgent,
	}
	return lazily(s, "ovh", func() (*ovh.Client, error) {
		config, err := given.WithAmbient()
		if err != nil {
			return nil, err
		}
		return ovh.NewClient(config)
	})
}
