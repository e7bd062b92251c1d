package history_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	manifestType = "ensure_kubernetes_manifest"
	bundleType   = "ensure_kubernetes_bundle"
	patchType    = "ensure_kubernetes_patch"
)

// declaration is what one block says of one object.
type declaration struct {
	block  address
	object name
	fields fields // Replaced, never changed.
}

// config is one Terraform configuration.
type config struct {
	objects   map[name]declaration
	patches   map[address]declaration
	onDestroy map[address]string
}

func newConfig() config {
	return config{map[name]declaration{}, map[address]declaration{}, map[address]string{}}
}

func (c config) clone() config {
	return config{maps.Clone(c.objects), maps.Clone(c.patches), maps.Clone(c.onDestroy)}
}

func (a address) label() string { return strings.TrimPrefix(string(a), a.typeName()+".") }

func (a address) String() string { return strings.TrimPrefix(string(a), "ensure_kubernetes_") }

func manifestAddress(n name) address {
	return address(manifestType + "." + strings.ToLower(n.ref("namespace").Name))
}

// activePatches leaves out those whose object has left the configuration.
func (c config) activePatches() map[address]declaration {
	active := maps.Clone(c.patches)
	maps.DeleteFunc(active, func(_ address, d declaration) bool {
		_, declared := c.objects[d.object]
		return !declared && d.object != vendors
	})
	return active
}

func (c config) blocks(namespace string) map[address]arguments {
	documents := map[address][]string{}
	for _, n := range slices.Sorted(maps.Keys(c.objects)) {
		d := c.objects[n]
		documents[d.block] = append(documents[d.block], "---\n"+toJSON(n.whole(namespace, d.fields))+"\n")
	}
	blocks := map[address]arguments{}
	for a, texts := range documents {
		blocks[a] = arguments{"manifest": text(texts[0])}
		if a.typeName() == bundleType {
			blocks[a] = arguments{"name": text(a.label()), "namespace": text(namespace), "content": text(strings.Join(texts, ""))}
		}
		if c.onDestroy[a] != "" {
			blocks[a]["on_destroy"] = text(c.onDestroy[a])
		}
	}
	for a, d := range c.activePatches() {
		blocks[a] = arguments{"name": text(a.label()), "if_absent": text("fail"), "manifest": text(toJSON(d.object.partial(namespace, d.fields)))}
	}
	return blocks
}

func (c config) String() string {
	var lines []string
	for _, d := range slices.Concat(slices.Collect(maps.Values(c.objects)), slices.Collect(maps.Values(c.activePatches()))) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", d.block, d.object, d.fields, c.onDestroy[d.block])))
	}
	slices.Sort(lines)
	return "{" + strings.Join(lines, "; ") + "}"
}

func (f fields) String() string { return strings.TrimPrefix(fmt.Sprint(map[string]string(f)), "map") }

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

// someFields has each of the keys with a chance of two in three.
func (h *history) someFields(keys string) fields {
	f := fields{}
	for _, key := range keys {
		if !h.oneIn(3) {
			f[string(key)] = pick(h, "1", "2")
		}
	}
	return f
}

func (h *history) someBlock(n name) address {
	return pick(h, manifestAddress(n), manifestAddress(n), bundleType+".first", bundleType+".first", bundleType+".second")
}

// edit makes one random change to a configuration.
func (h *history) edit(w *workspace) {
	c, n := w.config, pick(h, h.objects...)
	d, declared := c.objects[n]
	switch choice := h.random.IntN(20); {
	case choice < 4 && w == h.main:
		h.editPatch(c)
	case !declared:
		c.objects[n] = declaration{h.someBlock(n), n, h.someFields(declaredKeys)}
	case choice < 13:
		c.objects[n] = declaration{d.block, n, h.someFields(declaredKeys)}
	case choice < 17:
		delete(c.objects, n)
	case choice < 19:
		c.onDestroy[d.block] = pick(h, "", "release", "restore")
	default:
		c.objects[n] = declaration{pick(h, h.someBlock(n), manifestAddress(n)+"_renamed"), n, d.fields}
	}
}

// patchKeys has each patch's own keys, so that no two resources set one field.
var patchKeys = map[address]string{patchType + ".p": "pv", patchType + ".q": "qr"}

func (h *history) editPatch(c config) {
	a := pick(h, slices.Sorted(maps.Keys(patchKeys))...)
	d, declared := c.patches[a]
	if !declared {
		d = declaration{block: a, object: pick(h, vendors, pick(h, h.objects...))}
	}
	d.fields = h.someFields(patchKeys[a])
	if c.patches[a] = d; len(d.fields) == 0 || declared && h.oneIn(3) {
		delete(c.patches, a)
	}
}
