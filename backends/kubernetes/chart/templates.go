package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"terraform-provider-ensure/backends/kubernetes/chart/internal/generated"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// templates is a chart that has passed Helm's checks, with the subcharts that the values
// enable. It can be executed many times.
type templates struct {
	chart        *helmchart.Chart
	values       map[string]any
	release      common.ReleaseOptions
	capabilities *common.Capabilities
	crds         []Document
}

// CheckName refuses a name that Helm would refuse for a release.
func CheckName(name string) error {
	if chartutil.ValidateReleaseName(name) != nil {
		return fmt.Errorf("%q is not a valid release name: use at most 53 lower-case letters, digits, hyphens and dots", name)
	}
	return nil
}

func (c *Chart) prepare(ctx context.Context, in Input) (*templates, error) {
	r := in.Release
	if err := CheckName(r.Name); err != nil {
		return nil, err
	}
	t := &templates{chart: clone(c.loaded), values: in.Values}
	t.release = common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: max(r.Revision, 1), IsInstall: !r.IsUpgrade, IsUpgrade: r.IsUpgrade}
	if err := checkSubchartValues(t.chart, in.Values, ""); err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(t.chart, in.Values); err != nil {
		return nil, err
	}
	values, err := commonutil.CoalesceValues(t.chart, in.Values)
	if err != nil {
		return nil, err
	}
	if err := checkValues(t.chart, values, nil); err != nil {
		return nil, err
	}
	if !in.SkipCRDs {
		if t.crds, err = crdsOf(t.chart); err != nil {
			return nil, err
		}
	}
	found, err := in.Cluster.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	if needed := t.chart.Metadata.KubeVersion; needed != "" && !chartutil.IsCompatibleRange(needed, found.Version) {
		return nil, fmt.Errorf("it needs Kubernetes %s, and the cluster has %s", needed, found.Version)
	}
	t.capabilities = common.DefaultCapabilities.Copy()
	t.capabilities.KubeVersion = common.KubeVersion{Version: found.Version, Major: found.Major, Minor: found.Minor}
	// Helm installs crds/ before it renders.
	t.capabilities.APIVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(found.APIVersions, servedBy(t.crds)))))
	markFiles(t.chart, map[*helmchart.Chart]bool{})
	return t, nil
}

// checkSubchartValues comes before Helm's own check, which quotes the value.
func checkSubchartValues(c *helmchart.Chart, values map[string]any, prefix string) error {
	for _, sub := range c.Dependencies() {
		var names []string
		for _, needed := range c.Metadata.Dependencies {
			if needed.Name == sub.Name() {
				names = append(names, cmp.Or(needed.Alias, needed.Name))
			}
		}
		if names == nil {
			names = []string{sub.Name()}
		}
		for _, name := range names {
			below, isMap := values[name].(map[string]any)
			if !isMap && values[name] != nil {
				return fmt.Errorf("the value %s%s must be a map, because it holds the values of a subchart", prefix, name)
			}
			if err := checkSubchartValues(sub, below, prefix+name+"."); err != nil {
				return err
			}
		}
	}
	return nil
}

func crdsOf(c *helmchart.Chart) ([]Document, error) {
	var crds []Document
	for _, file := range c.CRDObjects() {
		found, err := Parse(filepath.ToSlash(file.Filename), string(file.File.Data))
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			d.Hook = nil // Helm ignores that annotation here.
			crds = append(crds, d)
		}
	}
	return lastOfEach(crds, ""), nil
}

// servedBy returns the capabilities that some CRDs add.
func servedBy(crds []Document) (names []string) {
	for _, crd := range crds {
		for _, version := range object.MapsIn(object.Get(crd.Content, "spec", "versions")) {
			if version["served"] == true {
				apiVersion := object.String(crd.Content, "spec", "group") + "/" + object.String(version, "name")
				names = append(names, apiVersion, apiVersion+"/"+object.String(crd.Content, "spec", "names", "kind"))
			}
		}
	}
	return names
}

// markFiles makes each template say when it runs, which Helm's engine does not tell.
func markFiles(c *helmchart.Chart, marked map[*helmchart.Chart]bool) {
	if marked[c] { // Two aliases may share a subchart.
		return
	}
	marked[c] = true
	c.Templates = slices.Clone(c.Templates)
	for i, f := range c.Templates {
		if !strings.HasPrefix(path.Base(f.Name), "_") {
			name := strings.TrimPrefix(c.ChartFullPath(), c.Root().Name()) + "/" + f.Name
			c.Templates[i] = &common.File{Name: f.Name, Data: generated.Mark(name, f.Data)}
		}
	}
	for _, sub := range c.Dependencies() {
		markFiles(sub, marked)
	}
}

// execute runs the templates once.
func (t *templates) execute(ctx context.Context, functions template.FuncMap) (objects []generated.Object, notes string, err error) {
	// Each run gets its own copy of the values, since a template may change them.
	values, err := commonutil.ToRenderValuesWithSchemaValidation(t.chart, t.values, t.release, t.capabilities, true)
	if err != nil {
		return nil, "", err
	}
	files, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, t.chart, values)
	if err != nil {
		return nil, "", err
	}
	var members, hooks []Document
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		found, err := parse(name, files[name], true)
		if err != nil {
			return nil, "", err
		}
		for _, d := range found {
			if d.Hook == nil {
				members = append(members, d)
			} else {
				hooks = append(hooks, d)
			}
		}
	}
	slices.SortStableFunc(members, byKind)
	for _, d := range append(lastOfEach(members, t.release.Namespace), hooks...) {
		objects = append(objects, generated.Object{Template: d.Template, Content: d.Content})
	}
	return objects, files[t.chart.Name()+"/templates/NOTES.txt"], nil
}
