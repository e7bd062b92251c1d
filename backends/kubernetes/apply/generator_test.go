package apply_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// The objects that the property tests draw. A sketch is content in which these
// stand for choices.
type (
	fields = map[string]any
	maybe  struct{ value any } // The value, or nothing.
	usual  struct{ value any } // Always there in a whole object; a declaration may leave it out.
	oneOf  []any
	some   []any // Any of the items, in any order.
)

// drawer makes each choice as it did before, or with some chance anew.
type drawer struct {
	rng     *rand.Rand
	choices map[string]int
	change  float64
	partial bool
}

func (d drawer) next(change float64, partial bool) drawer {
	return drawer{rng: d.rng, choices: maps.Clone(d.choices), change: change, partial: partial}
}

func (d drawer) pick(at string, n int) int {
	if _, made := d.choices[at]; !made || d.rng.Float64() < d.change {
		d.choices[at] = d.rng.IntN(n)
	}
	return d.choices[at]
}

func (d drawer) draw(at string, sketch any) any {
	switch s := sketch.(type) {
	case maybe:
		if d.pick(at+"?", 2) == 0 {
			return nil
		}
		return d.draw(at, s.value)
	case usual:
		if d.partial && d.pick(at+"?", 3) == 0 {
			return nil
		}
		return d.draw(at, s.value)
	case oneOf:
		i := d.pick(at+"|", len(s))
		return d.draw(fmt.Sprint(at, "|", i), s[i])
	case some:
		items := []any{}
		for i, item := range s {
			if _, isUsual := item.(usual); !isUsual {
				item = maybe{item}
			}
			if drawn := d.draw(fmt.Sprint(at, i), item); drawn != nil {
				items = append(items, drawn)
			}
		}
		if d.pick(at+"~", 4) == 0 {
			slices.Reverse(items)
		}
		return items
	case fields:
		drawn := fields{}
		for _, name := range slices.Sorted(maps.Keys(s)) {
			if value := d.draw(at+"."+name, s[name]); value != nil {
				drawn[name] = value
			}
		}
		return drawn
	case []any:
		items := make([]any, len(s))
		for i, item := range s {
			items[i] = d.draw(fmt.Sprint(at, i), item)
		}
		return items
	case int:
		return int64(s)
	}
	return sketch
}

func either(values ...any) maybe { return maybe{oneOf(values)} }

var (
	word     = oneOf{"a", "b", "c"}
	words    = maybe{some{"a", "b", "c"}}
	userKeys = maybe{fields{"a": maybe{word}, "b": maybe{word}, "example.com/c": maybe{word}}}
	selector = fields{
		"matchLabels":      userKeys,
		"matchExpressions": maybe{[]any{fields{"key": "k", "operator": "In", "values": oneOf{[]any{"a", "b"}, []any{"b"}}}}},
	}
)

func env(name string) oneOf {
	return oneOf{
		fields{"name": name, "value": oneOf{"a", "b", ""}},
		fields{"name": name, "valueFrom": fields{"fieldRef": fields{"fieldPath": oneOf{"metadata.name", "spec.nodeName"}}}},
		fields{"name": name, "valueFrom": fields{"secretKeyRef": fields{"name": "s", "key": word, "optional": either(true, false)}}},
	}
}

func container(name string, port int) fields {
	return fields{
		"name": name, "image": usual{oneOf{"nginx:1", "nginx:2"}}, "args": words, "tty": either(true, false),
		"env":       maybe{some{env("A"), env("B")}},
		"ports":     maybe{some{fields{"name": name, "containerPort": oneOf{port, port + 1}}, fields{"containerPort": port, "protocol": "UDP"}}},
		"resources": maybe{fields{"limits": maybe{fields{"cpu": either("0.5", "500m", 2), "memory": either("1024Mi", "1Gi", "1.1Gi")}}}},
		"readinessProbe": either(
			fields{"httpGet": fields{"port": oneOf{80, 81}}, "periodSeconds": either(5, 10)}, fields{"tcpSocket": fields{"port": 80}}),
	}
}

func podTemplate(restartPolicy any) fields {
	return fields{
		"metadata": fields{"labels": fields{"app": usual{"web"}, "tier": maybe{word}}, "annotations": userKeys},
		"spec": fields{
			"restartPolicy": restartPolicy, "nodeSelector": userKeys, "serviceAccountName": maybe{word},
			"containers":      usual{some{usual{container("app", 80)}, container("side", 90)}},
			"securityContext": maybe{fields{"runAsUser": either(0, 1), "runAsNonRoot": either(true, false)}},
			"tolerations":     maybe{some{fields{"key": "a", "operator": "Exists", "effect": either("NoSchedule", "")}, fields{"key": "b", "value": word}}},
			"volumes": maybe{some{
				oneOf{fields{"name": "v", "emptyDir": fields{}}, fields{"name": "v", "configMap": fields{"name": word}}},
				fields{"name": "w", "secret": fields{"secretName": word, "optional": either(true)}},
			}},
		},
	}
}

// sketchedKind is a kind that the property tests draw.
type sketchedKind struct {
	apiVersion, kind, resource string
	body                       fields
	appendable                 string // A list that is replaced whole, which a patch may append to.
	removable                  []string
}

func (k sketchedKind) gvr() schema.GroupVersionResource {
	gv, _ := schema.ParseGroupVersion(k.apiVersion)
	return gv.WithResource(k.resource)
}

func (k sketchedKind) draw(d drawer, namespace, name string) fields {
	sketch := maps.Clone(k.body)
	sketch["apiVersion"], sketch["kind"] = k.apiVersion, k.kind
	sketch["metadata"] = fields{"name": name, "namespace": namespace, "labels": userKeys, "annotations": userKeys}
	content, _ := d.draw("", sketch).(fields)
	return object.WithoutServerFields(content)
}

const widgetGroup = "property.example.com"

var widget = sketchedKind{
	apiVersion: widgetGroup + "/v1", kind: "Widget", resource: "widgets",
	appendable: "spec.steps", removable: []string{"spec.volumes[name=b]", "spec.limits.rate", "spec.steps[run=b]"},
	body: fields{"spec": fields{
		"default":   maybe{fields{"version": either("1.1", "1.10"), "flag": either(true, false)}},
		"limits":    maybe{fields{"rate": either(0.0001, 0.0009), "cpu": either("1000m", "1")}},
		"valueFrom": maybe{fields{"secretKeyRef": maybe{word}, "fieldRef": maybe{word}}},
		"strategy":  maybe{fields{"type": maybe{word}, "rollingUpdate": maybe{word}}},
		"selector":  userKeys,
		"tags":      words,
		"values":    words,
		"steps":     maybe{some{fields{"run": "a", "retries": either(0, 1, 3)}, fields{"run": "b"}}},
		"volumes": maybe{some{
			fields{"name": "a", "size": either("10Gi", "10240Mi"), "storageClass": maybe{word}},
			fields{"name": "b", "size": either("1Gi"), "storageClass": maybe{word}},
		}},
		"ports": maybe{some{
			fields{"port": 53, "note": maybe{word}}, fields{"port": 53, "protocol": "TCP", "note": maybe{word}}, fields{"port": 80},
		}},
		"template": maybe{fields{"spec": fields{"containers": maybe{some{
			fields{"name": "a", "image": usual{word}, "note": maybe{word}}, fields{"name": "b", "image": usual{word}},
		}}}}},
	}},
}

// widgetCRD gives its fields the names of a pod's, and other meanings.
const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.` + widgetGroup + `}
spec:
  group: ` + widgetGroup + `
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: &free {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            properties:
              default: *free
              limits: *free
              valueFrom: *free
              strategy: {type: object, properties: {type: &text {type: string}, rollingUpdate: *text, pace: {type: string, default: slow}}}
              selector: {type: object, additionalProperties: *text, x-kubernetes-map-type: atomic}
              tags: {type: array, items: *text, x-kubernetes-list-type: set}
              values: {type: array, items: *text}
              steps: {type: array, items: {type: object, properties: {run: *text, retries: {type: integer, default: 3}}}}
              volumes:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: *text, size: *text, storageClass: *text}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: UDP}, note: *text}}
              template:
                type: object
                properties:
                  spec:
                    type: object
                    properties:
                      containers:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [name]
                        items: {type: object, required: [name, image], properties: {name: *text, image: *text, note: *text}}
`

var deployment = sketchedKind{
	apiVersion: "apps/v1", kind: "Deployment", resource: "deployments",
	appendable: "spec.template.spec.tolerations",
	removable:  []string{"spec.template.spec.containers[name=app].env[name=B]", "spec.template.metadata.annotations.a", "spec.template.spec.volumes[name=v]"},
	body: fields{"spec": fields{
		"paused": usual{true}, "replicas": usual{0}, "minReadySeconds": either(0, 1),
		"selector": usual{fields{"matchLabels": fields{"app": "web"}}},
		"strategy": either(fields{"type": "Recreate"}, fields{"rollingUpdate": fields{"maxSurge": oneOf{1, "50%"}}}),
		"template": usual{podTemplate(either("Always"))},
	}},
}

var sketchedKinds = []sketchedKind{
	widget, widget, widget, deployment, deployment,
	{apiVersion: "batch/v1", kind: "CronJob", resource: "cronjobs", body: fields{"spec": fields{
		"schedule": oneOf{"@daily", "@weekly"}, "suspend": either(true, false),
		"jobTemplate": fields{"spec": fields{"template": podTemplate(oneOf{"Never", "OnFailure"})}},
	}}},
	{apiVersion: "v1", kind: "ConfigMap", resource: "configmaps", removable: []string{"data.a"}, body: fields{
		"data": maybe{fields{"a": maybe{word}, "limits": either("1Gi", "1024Mi"), "default": either("1.1", "1.10", "")}},
	}},
	{apiVersion: "v1", kind: "Secret", resource: "secrets", body: fields{
		"data": maybe{fields{"a": either("YQ==", "Yg==")}}, "stringData": maybe{fields{"b": maybe{word}, "c": maybe{word}}},
	}},
	{apiVersion: "v1", kind: "ServiceAccount", resource: "serviceaccounts", appendable: "imagePullSecrets", body: fields{
		"imagePullSecrets": maybe{some{fields{"name": "a"}, fields{"name": "b"}}}, "automountServiceAccountToken": either(true, false),
	}},
	{apiVersion: "v1", kind: "Service", resource: "services", body: fields{"spec": fields{
		"selector": userKeys, "publishNotReadyAddresses": either(true, false),
		"ports": usual{oneOf{
			[]any{fields{"port": oneOf{80, 81}, "targetPort": either(8080, "http")}},
			some{usual{fields{"name": "http", "port": oneOf{80, 81}}}, fields{"name": "dns", "port": 53, "protocol": either("UDP", "TCP")}},
		}},
	}}},
	{apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", resource: "networkpolicies", appendable: "spec.ingress", body: fields{"spec": fields{
		"podSelector": usual{selector},
		"ingress": maybe{some{
			fields{"from": []any{fields{"podSelector": selector, "namespaceSelector": maybe{fields{}}}}},
			fields{"ports": []any{fields{"port": oneOf{80, 81}, "protocol": either("TCP", "UDP")}}},
		}},
	}}},
	{apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", resource: "rolebindings", appendable: "subjects", body: fields{
		"roleRef":  usual{fields{"kind": "Role", "name": "r", "apiGroup": either("rbac.authorization.k8s.io")}},
		"subjects": maybe{some{fields{"kind": "User", "name": word}, fields{"kind": "ServiceAccount", "name": "s", "namespace": maybe{word}}}},
	}},
	{apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", resource: "horizontalpodautoscalers", body: fields{"spec": fields{
		"scaleTargetRef": usual{fields{"apiVersion": "apps/v1", "kind": "Deployment", "name": word}}, "maxReplicas": usual{oneOf{2, 3}},
		"metrics": maybe{[]any{fields{"type": "External", "external": fields{
			"metric": fields{"name": "m"}, "target": fields{"type": "Value", "value": oneOf{1, "1000m", "2"}},
		}}}},
	}}},
}

// listKeys is what the kinds above merge their lists by. It is the tests' own knowledge.
var listKeys = map[string][]string{
	"containers": {"name"}, "env": {"name"}, "volumes": {"name"}, "tags": {},
	"containers.ports": {"containerPort", "protocol"}, "spec.ports": {"port", "protocol"},
}

// flat is content as a map from each leaf's path to its JSON, and from each merged
// list's path to the names of its items.
type flat struct {
	leaves map[string]string
	lists  map[string][]string
}

var ignored = regexp.MustCompile(`^(status|metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields))\b|` +
	`^metadata\.(labels|annotations).*(terraform-provider-ensure/|deployment.kubernetes.io/revision)`)

func flatten(content fields) flat {
	f := flat{map[string]string{}, map[string][]string{}}
	protocol := map[bool]string{false: "TCP", true: "UDP"}[content["kind"] == "Widget"]
	var add func(path, parent, name string, value any)
	add = func(path, parent, name string, value any) {
		keys, merged := listKeys[name]
		if !merged {
			keys, merged = listKeys[parent+"."+name]
		}
		items, isList := value.([]any)
		entries, isMap := value.(fields)
		switch {
		case ignored.MatchString(path), value == nil:
		case isMap:
			if name != "labels" && name != "annotations" || parent != "metadata" || strings.Count(path, ".") > 1 {
				f.leaves[path] = "{}"
			}
			for key, below := range entries {
				step := "." + key
				if strings.Contains(key, ".") {
					step = fmt.Sprintf("[%q]", key)
				}
				add(strings.TrimPrefix(path+step, "."), name, key, below)
			}
		case isList && merged:
			f.leaves[path] = "[]"
			for _, item := range items {
				f.lists[path] = append(f.lists[path], itemName(item, keys, protocol))
				add(path+itemName(item, keys, protocol), parent, name, item)
			}
		default:
			text, _ := json.Marshal(value)
			f.leaves[path] = string(text)
		}
	}
	add("", "", "", content)
	return f
}

func itemName(item any, keys []string, protocol string) string {
	entries, ok := item.(fields)
	if !ok {
		return fmt.Sprintf("[=%q]", item)
	}
	var parts []string
	for _, key := range keys {
		parts = append(parts, fmt.Sprint(key, "=", cmp.Or(entries[key], any(protocol))))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// changedSince returns the paths that differ, and the lists whose shared items have moved.
func (f flat) changedSince(before flat) []string {
	var changed []string
	for _, path := range sets.List(sets.KeySet(f.leaves).Union(sets.KeySet(before.leaves))) {
		if f.leaves[path] != before.leaves[path] {
			changed = append(changed, path)
		}
	}
	shared := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
	}
	for path, names := range f.lists {
		if !slices.Equal(shared(names, before.lists[path]), shared(before.lists[path], names)) {
			changed = append(changed, path+" (order)")
		}
	}
	return changed
}

func isWithin(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
