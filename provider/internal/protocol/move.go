package protocol

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"

	"terraform-provider-ensure/provider/internal/report"
)

// maxListedTypes is how many source types an error still lists.
const maxListedTypes = 20

// MoveResourceState treats a move from another provider as an import of the
// object that its state names. Sources are matched by type name alone, because
// OpenTofu does not send their whole address.
func (s *server) MoveResourceState(ctx context.Context, req *tfprotov5.MoveResourceStateRequest) (*tfprotov5.MoveResourceStateResponse, error) {
	t, ok := s.types[req.TargetTypeName]
	if !ok {
		return s.GRPCProviderServer.MoveResourceState(ctx, req)
	}
	id, err := t.movedID(req)
	if err != nil {
		advice := "Remove the moved block, and make Terraform forget the old resource. The next apply then adopts the object. " +
			report.Choices("Add a removed block that has destroy = false.", "Run `terraform state rm` on the old resource.")
		if refusal, ok := errors.AsType[*report.ConfigError](err); ok {
			err, advice = refusal, refusal.Advice.Text
		}
		return &tfprotov5.MoveResourceStateResponse{Diagnostics: protoError(
			fmt.Sprintf("Cannot move %s to %s", req.SourceTypeName, req.TargetTypeName),
			report.Sentence(err.Error())+"\n\nNothing was changed. "+advice,
		)}, nil
	}
	imported, err := s.ImportResourceState(ctx, &tfprotov5.ImportResourceStateRequest{TypeName: t.Name, ID: id})
	if err != nil {
		return nil, err
	}
	resp := &tfprotov5.MoveResourceStateResponse{Diagnostics: imported.Diagnostics}
	for _, r := range imported.ImportedResources {
		resp.TargetState, resp.TargetIdentity, resp.TargetPrivate = r.State, r.Identity, r.Private
	}
	return resp, nil
}

func (t *registration) movedID(req *tfprotov5.MoveResourceStateRequest) (string, error) {
	idIn, ok := t.Addressing.Moves[req.SourceTypeName]
	switch {
	case len(t.Addressing.Moves) == 0:
		return "", fmt.Errorf("%s does not accept a move from another type", t.Name)
	case !ok && len(t.Addressing.Moves) > maxListedTypes:
		return "", fmt.Errorf("%s does not accept a move from this type. The migration guide lists the types that it accepts", t.Name)
	case !ok:
		return "", fmt.Errorf("%s accepts a move from these types only: %s",
			t.Name, strings.Join(slices.Sorted(maps.Keys(t.Addressing.Moves)), ", "))
	}
	if req.SourceState == nil || len(req.SourceState.JSON) == 0 {
		return "", errors.New("its state is in the flatmap format of Terraform 0.11, which a moved block cannot read")
	}
	id, err := idIn(req.SourceState.JSON)
	if err == nil {
		_, err = t.Addressing.Parse(id)
	}
	if err != nil {
		return "", fmt.Errorf("its state does not say which object it manages: %w", err)
	}
	return id, nil
}
