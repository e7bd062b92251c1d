package spec

import "github.com/hashicorp/go-cty/cty"

// override is how one field of the API departs from the derived rules, so that
// configurations written for hashicorp/kubernetes keep their arguments.
type override struct {
	name     string  // In place of the snake-cased JSON name.
	as       *scalar // In place of the scalar that the Go type implies.
	set      bool    // A set in place of a list.
	omit     bool
	fallback any // Sent when unset, as the API requires a value.
	// repeats lets a single object be written many times: each becomes a list item
	// of its own. See spread.
	repeats bool
}

// overrides is keyed by Go type and JSON field name.
var overrides = map[string]override{
	// Lists that are written as repeated singular blocks.
	"PodSpec.containers":                {name: "container"},
	"PodSpec.initContainers":            {name: "init_container"},
	"PodSpec.volumes":                   {name: "volume"},
	"PodSpec.tolerations":               {name: "toleration"},
	"PodSpec.readinessGates":            {name: "readiness_gate"},
	"PodSpec.topologySpreadConstraints": {name: "topology_spread_constraint"},
	"Container.ports":                   {name: "port"},
	"Container.volumeMounts":            {name: "volume_mount"},
	"Container.volumeDevices":           {name: "volume_device"},
	"HTTPGetAction.httpHeaders":         {name: "http_header"},
	"PodSecurityContext.sysctls":        {name: "sysctl"},
	"PodDNSConfig.options":              {name: "option"},
	"NodeSelector.nodeSelectorTerms":    {name: "node_selector_term"},

	// Other names.
	"VolumeSource.cephfs":                         {name: "ceph_fs"},
	"WindowsSecurityContextOptions.runAsUserName": {name: "run_as_username"},
	"AzureDiskVolumeSource.diskURI":               {name: "data_disk_uri"},
	"FCVolumeSource.targetWWNs":                   {name: "target_ww_ns", set: true},
	"GlusterfsVolumeSource.endpoints":             {name: "endpoints_name"},
	"RBDVolumeSource.monitors":                    {name: "ceph_monitors", set: true},
	"RBDVolumeSource.image":                       {name: "rbd_image"},
	"RBDVolumeSource.pool":                        {name: "rbd_pool"},
	"RBDVolumeSource.user":                        {name: "rados_user"},

	// Numbers that are written as strings.
	"DeploymentSpec.replicas":             {as: decimalString},
	"Toleration.tolerationSeconds":        {as: decimalString},
	"PodSecurityContext.fsGroup":          {as: decimalString},
	"PodSecurityContext.runAsUser":        {as: decimalString},
	"PodSecurityContext.runAsGroup":       {as: decimalString},
	"SecurityContext.runAsUser":           {as: decimalString},
	"SecurityContext.runAsGroup":          {as: decimalString},
	"SecretVolumeSource.defaultMode":      {as: octalString},
	"ConfigMapVolumeSource.defaultMode":   {as: octalString},
	"DownwardAPIVolumeSource.defaultMode": {as: octalString},
	"ProjectedVolumeSource.defaultMode":   {as: octalString},
	"KeyToPath.mode":                      {as: octalString},
	"DownwardAPIVolumeFile.mode":          {as: octalString},
	"EmptyDirVolumeSource.mode":           {as: octalString},

	// Sets.
	"LabelSelectorRequirement.values":         {set: true},
	"NodeSelectorRequirement.values":          {set: true},
	"PodAffinityTerm.namespaces":              {set: true},
	"TopologySpreadConstraint.matchLabelKeys": {set: true},
	"PodSecurityContext.supplementalGroups":   {set: true},
	"PersistentVolumeClaimSpec.accessModes":   {set: true},
	"CephFSVolumeSource.monitors":             {set: true},

	"VolumeProjection.secret":    {repeats: true},
	"VolumeProjection.configMap": {repeats: true},

	"TopologySpreadConstraint.maxSkew":           {fallback: int64(1)},
	"TopologySpreadConstraint.whenUnsatisfiable": {fallback: "DoNotSchedule"},
	"SeccompProfile.type":                        {fallback: "Unconfined"},

	"PodSpec.ephemeralContainers": {omit: true}, // A template may have none.
	"PodSpec.serviceAccount":      {omit: true}, // A deprecated alias of serviceAccountName.
}

// metadataFields lists, by the type that holds it, the fields of a nested
// ObjectMeta that are offered. The rest mean nothing in a template.
var metadataFields = map[string][]string{
	"PodTemplateSpec":               {"name", "generateName", "namespace", "labels", "annotations"},
	"PersistentVolumeClaimTemplate": {"labels", "annotations"},
}

// extra is a field of hashicorp/kubernetes that the API does not have.
type extra struct {
	name string
	// refusal explains why it cannot be set. Without one it is computed, and null.
	refusal string
	ty      cty.Type
	holds   string // If set, it is a block that holds this one attribute.
}

const sameNamespace = "a pod can use only Secrets of its own namespace, so the API has no such field. Remove it"

// extras is keyed as overrides is, by the field whose block gains them.
var extras = map[string][]extra{
	"PodSpec.volumes": {{name: "local", holds: "path", ty: cty.String,
		refusal: "only a PersistentVolume can be local, and hashicorp/kubernetes turns this block into an empty_dir. " +
			"Use host_path, empty_dir or persistent_volume_claim"}},
	"VolumeSource.azureFile":       {{name: "secret_namespace", ty: cty.String, refusal: sameNamespace}},
	"CephFSVolumeSource.secretRef": {{name: "namespace", ty: cty.String, refusal: sameNamespace}},
	"FlexVolumeSource.secretRef":   {{name: "namespace", ty: cty.String, refusal: sameNamespace}},
	"RBDVolumeSource.secretRef":    {{name: "namespace", ty: cty.String, refusal: sameNamespace}},
	"PodTemplateSpec.metadata": {
		{name: "uid", ty: cty.String}, {name: "resource_version", ty: cty.String}, {name: "generation", ty: cty.Number},
	},
}
