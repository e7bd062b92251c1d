package common

import (
	"context"

	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// Cluster identifies the cluster that the provider is connected to.
func Cluster(ctx context.Context, s *lifecycle.Session) (lifecycle.Server, error) {
	client, err := Client(s)
	if err != nil {
		return lifecycle.Server{}, err
	}
	identity, err := client.Identity(ctx)
	accepted := attr.StringAt(s.Config, BlockName, "accept_cluster")
	return lifecycle.Server{ID: identity.UID, Created: identity.Created, Accepted: accepted == identity.UID}, err
}
