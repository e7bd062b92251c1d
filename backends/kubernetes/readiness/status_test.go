package readiness

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ReplicaSet": "apps/v1", "Job": "batch/v1",
	"APIService": "apiregistration.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1", "Widget": "example.com/v1",
}

// parse reads "Kind field: value, ..." as an object at generation 2.
func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	kind, body, _ := strings.Cut(text, " ")
	o := &unstructured.Unstructured{}
	encoded, err := yaml.YAMLToJSON([]byte("{" + body + "}"))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &o.Object)
	}
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	o.SetKind(kind)
	o.SetAPIVersion("v1")
	if version, ok := apiVersions[kind]; ok {
		o.SetAPIVersion(version)
	}
	o.SetGeneration(2)
	return o
}

func TestTheRuleForEachKind(t *testing.T) {
	const seen, onDelete = "status: {observedGeneration: 2, ", "updateStrategy: {type: OnDelete}"
	for text, want := range map[string]Status{
		`ConfigMap `: {Ready, "it exists"},
		`ConfigMap metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`: {Failed, "it is being deleted"},

		`Deployment spec: {replicas: 1}`: {Pending, "its controller has not yet seen the change"},
		`Deployment spec: {replicas: 1}, ` + seen + `replicas: 2, updatedReplicas: 1, availableReplicas: 1}`: {Pending, "0 of 1 new pods are ready; 1 old pod is still running"},
		`Deployment spec: {replicas: 3}, ` + seen + `replicas: 3, updatedReplicas: 3, availableReplicas: 2}`: {Pending, "2 of 3 pods are ready"},
		`Deployment spec: {replicas: 1}, ` + seen + `replicas: 3, updatedReplicas: 3, availableReplicas: 3}`: {Pending, "1 of 1 pods are ready; 2 extra pods are still running"},
		`Deployment spec: {replicas: 1}, ` + seen + `replicas: 1, updatedReplicas: 1, availableReplicas: 1}`: {Ready, "1 of 1 pods are ready"},
		`Deployment spec: {replicas: 0}, ` + seen + `}`:                                                      {Ready, "0 of 0 pods are ready"},
		`Deployment spec: {replicas: 1, paused: true}, ` + seen + `}`:                                        {Ready, "it is paused"},
		`ReplicaSet spec: {replicas: 1}, status: {replicas: 0}`:                                              {Pending, "0 of 1 pods are ready"},

		`StatefulSet spec: {replicas: 2}, ` + seen + `replicas: 2, readyReplicas: 2, updatedReplicas: 1}`:                                                  {Pending, "1 of 2 new pods are ready; 1 old pod is still running"},
		`StatefulSet spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}}, ` + seen + `replicas: 2, readyReplicas: 2, updatedReplicas: 1}`: {Ready, "2 of 2 pods are ready"},
		`StatefulSet spec: {replicas: 1, ` + onDelete + `}, ` + seen + `replicas: 1}`:                                                                      {Ready, "its pods are replaced only when someone deletes them"},
		`StatefulSet spec: {replicas: 1, ` + onDelete + `}, ` + seen + `replicas: 1, updatedReplicas: 1}`:                                                  {Pending, "0 of 1 pods are ready"},

		`DaemonSet ` + seen + `desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 2}`:                           {Pending, "0 of 2 new pods are ready; 2 old pods are still running"},
		`DaemonSet spec: {` + onDelete + `}, ` + seen + `desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: 2}`: {Ready, "its pods are replaced only when someone deletes them"},
		`DaemonSet spec: {` + onDelete + `}, ` + seen + `desiredNumberScheduled: 2}`:                                                {Pending, "0 of 2 pods are ready"},

		`Job status: {active: 1}`:   {Pending, "it has not completed yet"},
		`Job spec: {suspend: true}`: {Ready, "it is suspended"},
		`Job status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]}`:                                {Failed, "DeadlineExceeded"},
		`Job metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}, status: {conditions: [{type: Complete, status: "True"}]}`: {Ready, "it has completed"},

		`Pod status: {phase: Failed, reason: Evicted, message: no disk, observedGeneration: 1}`: {Failed, "the pod failed: Evicted: no disk"},
		`Pod status: {phase: Succeeded, observedGeneration: 1}`:                                 {Ready, "it has completed"},
		`Pod status: {phase: Pending}`:                                                          {Pending, "it has not started yet"},
		`Pod status: {phase: Running}`:                                                          {Pending, "it is running, but is not ready"},
		`Pod status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`:             {Ready, "it is running"},

		`PersistentVolumeClaim status: {phase: Pending}`: {Ready, "it exists"},
		`PersistentVolumeClaim status: {phase: Lost}`:    {Failed, "its phase is Lost"},
		`APIService status: {}`:                          {Pending, "it has no Available condition yet"},
		`APIService status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}`:          {Pending, "Available is False: MissingEndpoints"},
		`CustomResourceDefinition status: {conditions: [{type: Established, status: "True"}]}`:                     {Ready, "Established is True"},
		`CustomResourceDefinition status: {conditions: [{type: NamesAccepted, status: "False", message: in use}]}`: {Failed, "its names were not accepted: in use"},

		`Widget `:                {Ready, "it exists"},
		`Widget status: running`: {Ready, "it exists"},
		`Widget status: {conditions: {Ready: other}}`:                                           {Ready, "it exists"},
		`Widget status: {observedGeneration: "2"}`:                                              {Ready, "it exists"},
		`Widget status: {observedGeneration: 7c9fd}`:                                            {Ready, "it exists"},
		`Widget status: {observedGeneration: "1"}`:                                              {Pending, "its controller has not yet seen the change"},
		`Widget status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}`:   {Ready, "Ready is True"},
		`Widget status: {conditions: [{type: Ready, status: "True", observedGeneration: 1}]}`:   {Pending, "its Ready condition is from before the change"},
		`Widget status: {conditions: [{type: Ready, status: "True", observedGeneration: "1"}]}`: {Pending, "its Ready condition is from before the change"},
		`Widget status: {conditions: [{type: Ready, status: false, message: warming up}]}`:      {Pending, "Ready is false: warming up"},
		`Widget status: {conditions: [{type: Reconciling, status: "True"}]}`:                    {Pending, "Reconciling is True"},
		`Widget status: {conditions: [{type: Stalled, status: "True", message: no parts}]}`:     {Failed, "Stalled: no parts"},
		`Widget status: {conditions: [{type: Stalled, status: "True", observedGeneration: 1}]}`: {Pending, "its Stalled condition is from before the change"},
	} {
		if got := Compute(parse(t, text), Goal{}); got != want {
			t.Errorf("%s:\n got %v\nwant %v", text, got, want)
		}
	}
}

func TestGoals(t *testing.T) {
	type fields = map[string]string
	for _, c := range []struct {
		object, condition string
		fields            fields
		want              Status
	}{
		{`Widget status: {conditions: [{type: Synced, status: "True"}, {type: Ready, status: "False"}]}`, "Synced", nil, Status{Ready, "Synced is True"}},
		{`Widget status: {conditions: [{type: Failed, status: "True", message: full}]}`, "Ready", nil, Status{Failed, "Failed: full"}},
		{`Pod status: {phase: Failed}`, "Ready", nil, Status{Failed, "the pod failed"}},
		{`Widget status: {phase: Up, size: 3}`, "", fields{"status.phase": "^Up$", "status.size": "3"}, Status{Ready, "it exists"}},
		{`Widget status: {phase: Down}`, "", fields{"status.phase": "^Up$", "status.ip": ".*"}, Status{Pending, `status.ip has no value; status.phase is "Down", which does not match "^Up$"`}},
		{`Job status: {}`, "", fields{"status.active": "1"}, Status{Pending, "it has not completed yet; status.active has no value"}},
		{`Secret data: {token: b2xk}`, "", fields{"data.token": "bmV3", "data": "bmV3"}, Status{Pending, "data does not match; data.token does not match"}},
	} {
		goal, err := ParseGoal(c.condition, c.fields)
		if got := Compute(parse(t, c.object), goal); err != nil || got != c.want {
			t.Errorf("%s:\n got %v, %v\nwant %v", c.object, got, err, c.want)
		}
	}
}

func TestValuesAreTextOrJSONAndNeverASecrets(t *testing.T) {
	goal, _ := ParseGoal("", map[string]string{"data.text": "", "data.list": "", "data.absent": ""})
	const data = ` data: {text: a, list: [1, true]}`
	if got := goal.Values(parse(t, "Widget"+data)); len(got) != 2 || got["data.text"] != "a" || got["data.list"] != "[1,true]" {
		t.Errorf("got %v", got)
	}
	if got := goal.Values(parse(t, "Secret"+data)); len(got) != 0 {
		t.Errorf("got %v from a Secret", got)
	}
}

func TestBadGoalsAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"Ready": "", "example.com/Ready": "", "status.example.com/Ready": "",
		"status.phase": "is a path", ".status.ready": "is a path", "jsonpath={.status.phase}=Up": "is a path",
		"condition=Ready": `its type: "Ready"`, "Ready=True": `its type: "Ready"`, "Ready=False": "wait_for_fields", "Ready\t\n": "not a condition",
	} {
		if err := CheckCondition(name); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
	for path, pattern := range map[string]string{"status..phase": "Up", "status.phase": "*"} {
		if _, err := ParseGoal("", map[string]string{path: pattern}); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s = %s: got %v", path, pattern, err)
		}
	}
}
