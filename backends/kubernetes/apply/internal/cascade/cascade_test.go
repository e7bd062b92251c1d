package cascade

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

func names(blockers []Blocker) string {
	all := sets.New[string]()
	for _, b := range blockers {
		all.Insert(b.Ref.Name)
	}
	return strings.Join(sets.List(all), " ")
}

// decision is a delete and its verdict. Lists are between commas.
type decision struct {
	objects, forbidden, down       string
	blockers, terminating, unknown string
	fails                          bool
}

func expectDecisions(t *testing.T, deleted string, cases map[string]decision) {
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			c := newCluster(want.objects)
			for request := range strings.SplitSeq(want.forbidden, ", ") {
				c.fails[request] = errForbidden
			}
			c.fails[want.down] = errDown
			if want.down == "extension" {
				c.fails["discovery"] = fmt.Errorf("%w: %w", ErrExtensionDown, errDown)
			}
			v, err := NewGuard(c).Check(t.Context(), c.objects[deleted])
			if errors.Is(err, errDown) != want.fails || (err != nil) != want.fails {
				t.Fatalf("got the error %v", err)
			}
			unknown := strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(v.Unknown)), ", "), "it needs permission to ", "")
			if names(v.Blockers) != want.blockers || names(v.Terminating) != want.terminating || unknown != want.unknown {
				t.Errorf("got the blockers %q, terminating %q and unknown %q", names(v.Blockers), names(v.Terminating), unknown)
			}
		})
	}
}

func TestDeletingANamespace(t *testing.T) {
	expectDecisions(t, "ns", map[string]decision{
		"by-products": {objects: "Event a; Lease b; Endpoints c; EndpointSlice d; ServiceAccount default claimed; ConfigMap kube-root-ca.crt;" +
			"ConfigMap i inventory; Secret sh.helm.release.v1.web.v1 helm=terraform-provider-ensure; Secret elsewhere in=other"},
		"anything else": {
			objects:  "Secret a; ConfigMap b claimed; Widget c; PVC d; ServiceAccount e; Lease f claimed; Secret sh.helm.release.v1.web.v1 helm=helm",
			blockers: "a b c d e f sh.helm.release.v1.web.v1",
		},
		"owners that are gone":            {objects: "ReplicaSet a owner=gone; Pod b owner=a; Tenant t deleting; Secret c owner=t; Secret d owner=ns"},
		"one owner of two is gone":        {objects: "Tenant t; Secret a owner=t owner=gone", blockers: "a"},
		"an owner that leaves orphans":    {objects: "Tenant t deleting finalizer=orphan; Secret a owner=t", blockers: "a"},
		"an owner of an unknown kind":     {objects: "Secret a owner=unserved", blockers: "a"},
		"an owner that may not be read":   {objects: "Tenant t deleting; Secret a owner=t", forbidden: "get tenants", blockers: "a"},
		"an owner that cannot be read":    {objects: "Tenant t deleting; Secret a owner=t", down: "get tenants", fails: true},
		"owners in a circle":              {objects: "Secret a owner=b; Secret b owner=a", blockers: "a b"},
		"contents that are being deleted": {objects: "ConfigMap a deleting; PVC b owner=a; PVC c owner=gone; Secret d claimed owner=gone", terminating: "a b c d"},
		"labels that a controller copied": {objects: "Service s claimed; Endpoints e label=s; EndpointSlice l label=s owner=s", blockers: "s"},
		"kinds that may not be listed": {
			forbidden: "list secrets, list widgets, list leases, list events, list tenants",
			unknown:   "list secrets in the namespace ns, list widgets.example.com in the namespace ns",
		},
		"no discovery":                   {forbidden: "discovery", unknown: "ask which kinds the cluster has"},
		"a list that fails":              {down: "list secrets", fails: true},
		"an extension that is down":      {down: "extension", fails: true},
		"a failure that changes nothing": {objects: "PVC a", down: "list secrets", blockers: "a"},
		"it owns an object with a claim": {objects: "Tenant t claimed owner=ns", blockers: "t"},
	})
}

func TestDeletingACRD(t *testing.T) {
	expectDecisions(t, "crd", map[string]decision{
		"no objects":           {objects: "ConfigMap a claimed"},
		"objects":              {objects: "Widget a; Widget b in=other; Widget c deleting; Widget d owner=gone", blockers: "a b", terminating: "c d"},
		"no permission":        {objects: "Widget a", forbidden: "list widgets everywhere", unknown: "list widgets.example.com in all namespaces"},
		"a list that fails":    {down: "list widgets", fails: true},
		"no served version":    {objects: "CRD crd unserved", unknown: "the CustomResourceDefinition serves no version, so its objects cannot be listed"},
		"it was never in use":  {objects: "CRD crd new", forbidden: "list *"},
		"other kinds unlisted": {forbidden: "list secrets, list persistentvolumeclaims"},
	})
}

func TestDeletingAnOwner(t *testing.T) {
	expectDecisions(t, "o", map[string]decision{
		"of objects with a claim":   {objects: "ConfigMap o claimed; Secret a claimed owner=o; Secret b label=theirs owner=o; Secret c owner=o", blockers: "a b"},
		"of copied labels":          {objects: "Widget o claimed; Secret a label=o owner=o"},
		"of a volume claim":         {objects: "Widget o; PVC a owner=o; PVC b; PVC c owner=o deleting", blockers: "a"},
		"of owners":                 {objects: "ConfigMap o; ConfigMap m owner=o; Secret a claimed owner=m; PVC b owner=m", blockers: "a b"},
		"in a circle":               {objects: "ConfigMap o claimed owner=a; Secret a claimed owner=o", blockers: "a"},
		"in every namespace":        {objects: "Tenant o; PVC a owner=o in=other", blockers: "a"},
		"of a Namespace":            {objects: "Tenant o; Namespace other owner=o; PVC a in=other; Secret b in=other owner=o", blockers: "a"},
		"of a CRD":                  {objects: "Tenant o; CRD crd owner=o; Widget a", blockers: "a"},
		"of an ephemeral volume":    {objects: "Widget o; Pod p owner=o; PVC a owner=p"},
		"one of two":                {objects: "ConfigMap o; ConfigMap p; Secret a claimed owner=o owner=p; PVC b owner=o owner=p"},
		"the last of two":           {objects: "ConfigMap o; ConfigMap p deleting; Secret a claimed owner=o owner=p; PVC b owner=o owner=gone", blockers: "a b"},
		"of both owners":            {objects: "ConfigMap o; ConfigMap p owner=o; PVC a owner=o owner=p", blockers: "a"},
		"beside an unreadable one":  {objects: "ConfigMap o; Widget p; PVC a owner=o owner=p", forbidden: "get widgets", blockers: "a"},
		"of what may not be read":   {objects: "ConfigMap o; PVC a owner=o", forbidden: "get persistentvolumeclaims", blockers: "a"},
		"a StatefulSet":             {objects: "StatefulSet o whenDeleted=Retain; PVC a owner=o", blockers: "a"},
		"that deletes its volumes":  {objects: "StatefulSet o claimed whenDeleted=Delete; PVC a owner=o; PVC b claimed owner=o", blockers: "b"},
		"of such a StatefulSet":     {objects: "Widget o; StatefulSet s whenDeleted=Delete owner=o; PVC a owner=s", blockers: "a"},
		"built in, with no list":    {objects: "ConfigMap o", forbidden: "list *, discovery"},
		"custom, with no list":      {objects: "Widget o", forbidden: "list *", unknown: "list persistentvolumeclaims in the namespace ns"},
		"custom, with few lists":    {objects: "Widget o", forbidden: "list secrets, list persistentvolumeclaims everywhere"},
		"custom, in no namespace":   {objects: "Tenant o", forbidden: "list persistentvolumeclaims everywhere", unknown: "list persistentvolumeclaims in all namespaces"},
		"custom, with a hidden one": {objects: "Widget o; StatefulSet s; PVC a owner=s", forbidden: "get statefulsets", unknown: "get statefulsets.apps in the namespace ns"},
		"a list that fails":         {objects: "ConfigMap o", down: "list secrets", fails: true},
		"an owner that fails":       {objects: "ConfigMap o; Widget w; PVC a owner=w", down: "get widgets", fails: true},
		"discovery that fails":      {objects: "ConfigMap o", down: "discovery", fails: true},
		"an extension that is down": {objects: "ConfigMap o; Secret a claimed owner=o", down: "extension", blockers: "a"},
	})
}

func TestOnlyAnIncompleteSearchOrphansAndNeverChildren(t *testing.T) {
	for _, want := range []struct {
		kind, forbidden string
		orphan          bool
	}{
		{"ConfigMap", "", false}, {"ConfigMap", "list widgets", true}, {"Secret", "discovery", true},
		{"Deployment", "list *", false}, {"Service", "list *", false}, {"Widget", "list secrets", false},
	} {
		c := newCluster(want.kind + " o")
		c.fails[want.forbidden] = errForbidden
		if v, err := NewGuard(c).Check(t.Context(), c.objects["o"]); err != nil || v.Keeps() || v.MustOrphan != want.orphan {
			t.Errorf("%+v: got %#v, %v", want, v, err)
		}
	}
}

func TestAPreviewCountsOnWhatThePlanAlsoDeletes(t *testing.T) {
	c := newCluster("Deployment web claimed; ReplicaSet r owner=web; Pod p owner=r; PVC data claimed; Widget w claimed; PVC v owner=w")
	for _, want := range []struct {
		deleted, blockers string
		planned           Planned
		mayChange         bool
	}{
		{"ns", "data p r v w web", nil, true},
		{"ns", "data v w", Planned{"web": true}, true},
		{"ns", "data", Planned{"web": true, "data": false, "w": true, "v": true}, false},
		{"crd", "w", nil, true}, {"crd", "", Planned{"w": true}, true},
		{"w", "v", nil, false}, {"w", "", Planned{"v": true}, true},
	} {
		v, err := NewGuard(c).Preview(t.Context(), c.objects[want.deleted], want.planned)
		if err != nil || names(v.Blockers) != want.blockers || v.MayChange() != want.mayChange {
			t.Errorf("%+v: got %v, %v", want, v, err)
		}
	}
}

func TestTheReasonNamesWhatNobodyManagesFirst(t *testing.T) {
	c := newCluster("ConfigMap a claimed; PVC b; Secret c")
	c.fails["list widgets"] = errForbidden
	v, _ := NewGuard(c).Check(t.Context(), c.objects["ns"])
	const want = `Kubernetes would also delete these objects:
  PersistentVolumeClaim ns/b (it holds data)
  Secret ns/c
  ConfigMap ns/a (Terraform manages it)
Terraform cannot check what would be deleted with it:
  it needs permission to list widgets.example.com in the namespace ns`
	if v.String() != want || v.MayChange() {
		t.Errorf("got %s", v)
	}
}

// keeps checks a delete, and does not make it.
func (c *cluster) keeps(t *testing.T, g *Guard, name string) bool {
	t.Helper()
	v, err := g.Check(t.Context(), c.objects[name])
	if err != nil {
		t.Fatal(err)
	}
	return v.Keeps()
}

// destroy follows the protocol that a delete must.
func (c *cluster) destroy(t *testing.T, g *Guard, name string) {
	t.Helper()
	o := c.objects[name]
	if o == nil {
		return
	}
	v, err := g.Check(t.Context(), o)
	switch {
	case err != nil:
		t.Fatal(err)
	case v.Keeps():
		g.Keep(o.DeepCopy(), v)
		o.SetLabels(nil)
		return
	}
	c.collect(name)
	for _, kept := range g.NoteDeleted(o) {
		c.destroy(t, g, kept.GetName())
	}
}

func TestADestroyEndsTheSameInAnyOrder(t *testing.T) {
	const managed = "Widget w claimed; ConfigMap o claimed; Secret s claimed owner=o; Deployment d claimed; Pod p owner=d;" +
		"Tenant t claimed; Widget tw owner=t; ConfigMap i inventory;"
	for _, want := range []struct{ more, released, left string }{
		{},
		{more: "Secret theirs", left: "ns theirs"},
		{more: "Widget theirs in=other", left: "crd theirs"},
		{more: "Widget theirs", left: "crd ns theirs"},
		{more: "PVC data owner=w", left: "crd data ns w"},
		{released: "w", left: "crd ns w"},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			c, order := newCluster(managed+want.more), []string{"ns", "crd", "w", "o", "s", "d", "t"}
			g := NewGuard(c)
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			for _, name := range order {
				if name == want.released {
					c.objects[name].SetLabels(nil)
				} else {
					c.destroy(t, g, name)
				}
			}
			delete(c.objects, "i")
			if left := strings.Join(slices.Sorted(maps.Keys(c.objects)), " "); left != want.left {
				t.Fatalf("%+v: the order %v left %q", want, order, left)
			}
		}
	}
}

func TestTwoOwnersDoNotRelyOnEachOther(t *testing.T) {
	c := newCluster("Widget a; Widget b; PVC data owner=a owner=b")
	if g := NewGuard(c); c.keeps(t, g, "a") || !c.keeps(t, g, "b") || c.keeps(t, g, "a") {
		t.Error("only the first may be deleted")
	}
}

func TestADeleteDuringTheCheckCallsForAnother(t *testing.T) {
	c := newCluster("ConfigMap a claimed")
	g := NewGuard(c)
	v, _ := g.Check(t.Context(), c.objects["ns"])
	g.NoteDeleted(c.objects["a"])
	if len(v.Blockers) != 1 || g.Keep(c.objects["ns"], v) {
		t.Errorf("it was kept for %v, and no later delete would free it", v.Blockers)
	}
}

func TestASearchIsRepeatedIfItFailedOrIsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster("ConfigMap o; Secret s claimed owner=o; Widget w")
		g := NewGuard(c)
		c.fails["list secrets"] = errDown
		_, err := g.Check(t.Context(), c.objects["o"])
		clear(c.fails)
		if err == nil || !c.keeps(t, g, "o") {
			t.Errorf("the failure (%v) counted as no dependents", err)
		}
		c.add("PVC data owner=w")
		time.Sleep(indexLifetime + time.Second)
		if !c.keeps(t, g, "w") {
			t.Error("an old search counted")
		}
	})
}

func TestPermissionsInEachNamespaceAreEnough(t *testing.T) {
	c := newCluster("")
	c.fails["list persistentvolumeclaims everywhere"] = errForbidden
	g := NewGuard(c)
	for i := range 2 * mostNamespaces {
		c.add(fmt.Sprintf("Widget free in=n%d; Widget o%[1]d in=n%[1]d; PVC data owner=o%[1]d in=n%[1]d", i))
		if c.keeps(t, g, "free") || !c.keeps(t, g, fmt.Sprint("o", i)) {
			t.Errorf("a wrong verdict in namespace %d", i)
		}
	}
}

func TestManyDeletesCostAFewSearches(t *testing.T) {
	search := len(served) + 1
	few := mostNamespaces + len(dataKinds) + (mostNamespaces+1)*len(settingKinds)
	for kind, most := range map[string]int{"Deployment": few, "StatefulSet": few, "ConfigMap": (mostNamespaces + 1) * search} {
		c := newCluster("")
		g := NewGuard(c)
		for i := range 200 {
			c.add(fmt.Sprintf("%s a claimed in=n%d", kind, i/2))
			c.destroy(t, g, "a")
		}
		if int(c.requests.Load()) > most {
			t.Errorf("%s: %d requests", kind, c.requests.Load())
		}
	}

	c := newCluster("")
	for i := range 200 {
		c.add(fmt.Sprintf("ConfigMap c%d claimed", i))
	}
	g := NewGuard(c)
	c.destroy(t, g, "ns")
	for i := range 200 {
		c.destroy(t, g, fmt.Sprint("c", i))
	}
	if len(c.objects) != 1 || int(c.requests.Load()) > 4*search {
		t.Errorf("a Namespace before its contents: %d objects are left after %d requests", len(c.objects), c.requests.Load())
	}
}
