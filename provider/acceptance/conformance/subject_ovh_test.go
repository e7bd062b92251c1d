package conformance_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
)

var regions = [2]string{ovhtest.DefaultRegion, "eu-west-rbx"}

var attachment = subject{
	name: "attachment", resourceType: "ensure_ovh_vrack_attachment",
	traits:     ordinary | immutable | lingering,
	credential: "application_secret", backend: "OVHcloud",
	foresees:       []string{"Nothing will be written", "use a moved block"},
	immutableField: "region", immutableValues: regions[:],
	open: func(t testing.TB) server {
		api := ovhtest.New(ovhtest.Options{TaskDuration: 50 * time.Millisecond})
		return &account{t: t, api: api, faults: faults.Serve(t, api), puts: map[string]int{}}
	},
}

// account is an OVHcloud account whose objects are attachments of cloud
// projects, but for one IP block, the only kind with an immutable field.
type account struct {
	t      testing.TB
	api    *ovhtest.Simulator
	faults *faults.Proxy
	puts   map[string]int
	stalls []ovhtest.Outcome
}

func member(name string) ovhtest.Member {
	if name == fixedName {
		return ovhtest.Member{Kind: "ip", ID: "192.0.2.0/28"}
	}
	return ovhtest.Project("p-" + name)
}

func (a *account) proxy() *faults.Proxy       { return a.faults }
func (a *account) secret() string             { return ovhtest.ApplicationSecret }
func (a *account) mention(name string) string { return member(name).ID }

func (a *account) id(name string) string {
	return ovhtest.VRack + "/" + member(name).Kind + "/" + member(name).ID
}

func (a *account) connection(credential string) string {
	return fmt.Sprintf("ovh {\nendpoint = %q\napplication_key = %q\nconsumer_key = %q\napplication_secret = %s\n}",
		a.faults.URL+"/1.0", ovhtest.ApplicationKey, ovhtest.ConsumerKey, credential)
}

func (a *account) arguments(name string, s shape) string {
	if name == fixedName {
		return fmt.Sprintf("vrack_id = %q\nip_block = %q\nregion = %q", ovhtest.VRack, member(name).ID, regions[s.variant])
	}
	return fmt.Sprintf("vrack_id = %q\nproject_id = %q", ovhtest.VRack, member(name).ID)
}

func (a *account) put(name string, _ shape, _ map[string]string) {
	a.puts[name]++
	if len(a.stalls) > 0 {
		a.api.StartAttach(ovhtest.VRack, member(name))
	} else {
		a.api.Attach(ovhtest.VRack, member(name))
	}
}

func (a *account) look(name string) object {
	if a.api.Holder(member(name)) != ovhtest.VRack {
		return object{}
	}
	o := object{exists: true, ready: true, made: a.puts[name]}
	for _, write := range a.api.Writes() {
		if write.Method == http.MethodPost && write.Status == http.StatusOK && strings.Contains(write.Body, `"`+member(name).ID+`"`) {
			o.made++
		}
	}
	return o
}

func (a *account) remove(name string) { a.api.Detach(member(name)) }

func (a *account) relabel(string, map[string]string) { a.t.Fatal("an attachment has no labels") }

func (a *account) stall(string) func() {
	a.stalls = append(a.stalls, ovhtest.Stuck)
	a.api.NextTasks(a.stalls...)
	return func() {
		a.stalls = nil
		a.api.Unstick()
	}
}

func (a *account) linger(name string) func() {
	a.api.NextTasks(ovhtest.Stuck)
	a.api.StartDetach(ovhtest.VRack, member(name))
	return a.api.Unstick
}
