package chart_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// release does what the resource does, with a cluster in memory.
type release struct {
	t       *testing.T
	files   files
	cluster charttest.Cluster
	in      chart.Input
	out     *chart.Output
}

func newRelease(t *testing.T, f files) *release {
	return &release{t: t, files: charttest.New("app", "1.0.0", f), in: input(t, "")}
}

func (r *release) plan(yaml string) *chart.Output {
	r.t.Helper()
	r.in.Values, r.in.Cluster = input(r.t, yaml).Values, &r.cluster
	out, err := r.files.Load(r.t).Preview(r.t.Context(), r.in)
	must(r.t, err)
	return out
}

// apply returns the fields that it changed. It checks that the plan was true, and that
// the next one is empty.
func (r *release) apply(yaml string) (changed []string) {
	r.t.Helper()
	planned := r.plan(yaml)
	out, err := r.files.Load(r.t).Render(r.t.Context(), r.in)
	must(r.t, err)
	unknown := list(planned, func(d chart.Document) []object.Path { return d.Unknown })
	for _, name := range changes(flatten(planned.Objects), flatten(out.Objects)) {
		if !slices.Contains(unknown, name) && !slices.ContainsFunc(unknown, func(u string) bool { return strings.HasSuffix(u, "metadata.name") }) {
			r.t.Errorf("the plan was wrong about %s", name)
		}
	}
	if r.out != nil {
		changed = changes(flatten(r.out.Objects), flatten(out.Objects))
	}
	r.store(out)
	r.in.Draws, r.in.Regenerate, r.in.AsInstalled, r.in.Installed = out.Draws, false, false, nil
	next := r.plan(yaml)
	if again := append(changes(flatten(out.Objects), flatten(next.Objects)), list(next, func(d chart.Document) []object.Path { return d.Unknown })...); again != nil {
		r.t.Errorf("the next plan changes %v", again)
	}
	return changed
}

func (r *release) store(out *chart.Output) {
	r.out, r.cluster.Objects = out, nil
	for _, d := range out.Objects {
		r.cluster.Objects = append(r.cluster.Objects, d.Content)
	}
}

// installWithHelm puts the Helm CLI's objects in the cluster.
func (r *release) installWithHelm() {
	r.t.Helper()
	printed, err := charttest.Helm(r.t, r.t.TempDir(), "template", "shop", r.files.Folder(r.t), "-n", "prod")
	must(r.t, err)
	out := &chart.Output{}
	for part := range strings.SplitSeq(printed, "---\n# Source: ") {
		template, text, _ := strings.Cut(part, "\n")
		documents, err := chart.Parse(template, text)
		must(r.t, err)
		out.Objects = append(out.Objects, documents...)
	}
	r.store(out)
	r.in.Installed = out.Objects
}

// flatten returns each field as "name path". A Secret's data is decoded.
func flatten(documents []chart.Document) map[string]string {
	flat := map[string]string{}
	for _, d := range documents {
		var add func(path string, value any)
		add = func(path string, value any) {
			if fields, ok := value.(map[string]any); ok {
				for name, field := range fields {
					add(path+object.FieldStep(name), field)
				}
				return
			}
			text := fmt.Sprint(value)
			if d.Ref.IsSecret() && strings.HasPrefix(path, ".data") {
				plain, _ := base64.StdEncoding.DecodeString(text)
				text = string(plain)
			}
			if !strings.Contains(path, "managed-by") {
				flat[d.Ref.Name+" "+path[1:]] = text
			}
		}
		add("", d.Content)
	}
	return flat
}

func changes(before, after map[string]string) (changed []string) {
	for name, value := range after {
		if before[name] != value {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return changed
}

func list(out *chart.Output, paths func(chart.Document) []object.Path) (found []string) {
	for _, d := range out.Objects {
		for _, p := range paths(d) {
			found = append(found, d.Ref.Name+" "+p.String())
		}
	}
	return found
}

func sensitive(d chart.Document) []object.Path { return d.Sensitive }
func kept(d chart.Document) []object.Path      { return d.Kept }

func (r *release) get(name string) string { return flatten(r.out.Objects)[name] }

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func workload(annotations string) string {
	return manifest("Deployment", "web", "spec:\n  replicas: {{ .Values.replicas | default 1 }}\n  template:\n    metadata:\n      annotations:\n        "+annotations)
}

const (
	checksum = `sum: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }}`
	sumField = "web spec.template.metadata.annotations.sum"
)

// everyDraw calls each function whose result is not always the same.
func everyDraw() files {
	return files{"templates/secret.yaml": `{{- $key := genPrivateKey "ecdsa" }}{{ $ca := genCAWithKey "ca" 30 $key }}{{ $password := randAlphaNum 12 }}
{{- $leaf := genSignedCertWithKey "leaf" nil (list "a.example") 20 $ca (genPrivateKey "ed25519") }}` + "\n" + manifest("Secret", "s", `stringData:
  alphanum: {{ $password | quote }}
  alpha: {{ randAlpha 9 | lower | quote }}
  ascii: {{ randAscii 12 | b64enc | quote }}
  numeric: {{ randNumeric 8 | quote }}
  bytes: {{ randBytes 10 | quote }}
  int: {{ randInt 0 1000000 | quote }}
  uuid: {{ uuidv4 }}
  shuffled: {{ shuffle "abcdefghijklmnop" }}
  htpasswd: {{ htpasswd "admin" $password | quote }}
  aes: {{ encryptAES "key" "text" | quote }}
  now: {{ now | quote }}
  date: {{ date "15:04:05.000000" .Release.Time | quote }}
  ago: {{ ago 5 }}
  both: {{ print (randAlpha 5) (randAlpha 6) | sha1sum | quote }}
  url: "db://u:{{ randAlphaNum 10 }}@{{ .Values.host }}/x"
  ca: {{ $ca.Cert | quote }}
  cakey: {{ $key | quote }}
  pem: {{ print $leaf.Cert $leaf.Key | quote }}
  fixed: {{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4) | sortAlpha | join "" }}`), "templates/web.yaml": workload(checksum)}
}

func TestValuesAreDrawnOnceAtApply(t *testing.T) {
	r := newRelease(t, everyDraw())
	planned := r.plan("")
	want := []string{sumField}
	for key := range strings.FieldsSeq("alphanum alpha ascii numeric bytes int uuid shuffled htpasswd aes now date ago both url ca cakey pem") {
		want = append(want, "s data."+key)
	}
	expect(t, list(planned, func(d chart.Document) []object.Path { return d.Unknown }), want...)
	if planned.Draws != nil {
		t.Error("a plan drew values")
	}

	r.apply("")
	expect(t, list(r.out, sensitive), want...)
	password, record := r.get("s data.alphanum"), r.in.Draws
	if password == flatten(planned.Objects)["s data.alphanum"] || bcrypt.CompareHashAndPassword([]byte(r.get("s data.htpasswd")[len("admin:"):]), []byte(password)) != nil {
		t.Errorf("the password %q is a placeholder, or does not match its hash", password)
	}
	for _, secret := range []string{password, base64.StdEncoding.EncodeToString([]byte(password)), r.get(sumField), r.get("s data.cakey")} {
		if !slices.Contains(r.out.Secrets, secret) {
			t.Errorf("Secrets lacks %q", secret)
		}
	}
	if c := r.out.Certificates; len(c) != 2 || c[0].Field.String() != "data.pem" || time.Until(c[0].Expires).Round(24*time.Hour) != 20*24*time.Hour {
		t.Errorf("certificates: %v", c)
	}

	r.cluster.Objects = nil // Replay does not need them.
	expect(t, r.apply("replicas: 2"), "web spec.replicas")
	if !bytes.Equal(record, r.in.Draws) {
		t.Error("the record changed")
	}
	expect(t, r.apply("{replicas: 2, host: b}"), "s data.url", sumField)

	r.in.Regenerate = true
	if changed := r.apply("{replicas: 2, host: b}"); !slices.Contains(changed, "s data.alphanum") || !slices.Contains(changed, "s data.ca") {
		t.Errorf("regenerate changed only %v", changed)
	}
}

func TestKeysAndValuesAreSorted(t *testing.T) {
	r := newRelease(t, files{"templates/NOTES.txt": `{{ $d := dict "e" 5 "b" 2 "c" 3 "a" 1 "d" 4 "g" 7 "f" 6 }}{{ keys $d }}{{ values $d }}`})
	if got := r.plan("").Notes; got != "[a b c d e f g][1 2 3 4 5 6 7]" {
		t.Error(got)
	}
}

func TestAValueThatTheUserSetsWins(t *testing.T) {
	r := newRelease(t, files{"templates/secret.yaml": manifest("Secret", "s", `stringData: {p: {{ .Values.p | default (randAlpha 8) }} }`)})
	r.apply("")
	if r.apply("p: mine"); r.get("s data.p") != "mine" || list(r.out, sensitive) != nil {
		t.Errorf("%+v", r.out)
	}
}

func TestAPasswordStaysInItsPlace(t *testing.T) {
	const optional = "{{ if .Values.extra }}extra: {{ randAlpha 8 }}{{ end }}"
	for name, data := range map[string]string{
		"own keys": "stringData:\n  " + optional + "\n  admin: {{ randAlpha 8 }}",
		"one text": "stringData:\n  admin: |\n    " + optional + "\n    admin: {{ randAlpha 8 }}",
		"looked up": "stringData:\n  " + optional + `
  admin: {{ with lookup "v1" "Secret" "prod" "s" }}{{ .data.admin | b64dec }}{{ else }}{{ randAlpha 8 }}{{ end }}`,
	} {
		for _, steps := range [][]bool{{false, true, false}, {true, false, true}} {
			t.Run(fmt.Sprint(name, steps), func(t *testing.T) {
				r := newRelease(t, files{"templates/secret.yaml": manifest("Secret", "s", data)})
				var admin string
				for _, extra := range steps {
					r.apply(fmt.Sprint("extra: ", extra))
					words := strings.Fields(strings.NewReplacer("extra:", "", "admin:", "").Replace(r.get("s data.extra") + " " + r.get("s data.admin")))
					if admin == "" {
						admin = words[len(words)-1]
					}
					if hasTwo := len(words) > 1; hasTwo != extra || slices.Index(words, admin) != len(words)-1 {
						t.Errorf("extra %v: got %q, and admin was %q", extra, words, admin)
					}
				}
			})
		}
	}
}

func TestANewChartVersionKeepsThePassword(t *testing.T) {
	r := newRelease(t, files{"templates/secret.yaml": manifest("Secret", "s", `stringData: {p: {{ randAlpha 8 }} }`)})
	r.apply("")
	delete(r.files, "templates/secret.yaml")
	r.files["templates/db/secret.yaml"] = manifest("Secret", "s", `stringData: {p: {{ randAlphaNum 20 | quote }} }`)
	expect(t, r.apply(""))
}

func TestWhatComesFromASecretIsSensitive(t *testing.T) {
	cluster, err := chart.Parse("", manifest("Secret", "db", "stringData: {password: hunter2-hunter2, user: app}")+manifest("ConfigMap", "db", "data: {host: h}"))
	must(t, err)
	const data = `data:
  plain: {{ $s.data.password | b64dec }}
  part: {{ $s.data.password | b64dec | upper | trunc 3 }}
  hash: {{ $s.data | toJson | sha256sum | quote }}
  listed: {{ (index (lookup "v1" "Secret" "prod" "").items 0).data.password }}
  same: app
  public: {{ $s.metadata.name }}{{ (lookup "v1" "ConfigMap" "prod" "db").data.host }}
env: [{name: A, value: a}, {name: B, value: {{ $s.data.user }} }]`
	r := newRelease(t, files{"templates/c.yaml": `{{ $s := lookup "v1" "Secret" "prod" "db" }}` + "\n" + manifest("ConfigMap", "c", data)})
	r.store(&chart.Output{Objects: cluster})
	out := r.plan("")
	expect(t, list(out, sensitive), "c data.plain", "c data.part", "c data.hash", "c data.listed", "c env[name=B].value")
	if !slices.Contains(out.Secrets, "hunter2-hunter2") || len(out.Lookups) != 3 {
		t.Errorf("%+v", out)
	}

	r.files["templates/c.yaml"] += `{{ if ne ($s.data.user | b64dec) "app" }}{{ fail "wrong user" }}{{ end }}`
	if all := list(r.plan(""), sensitive); !slices.Contains(all, "c data.plain") || !slices.Contains(all, "c data.same") {
		t.Errorf("a chart that refuses other values must have every field hidden, and has %v", all)
	}

	r.files["templates/c.yaml"] += `{{ fail (print "found " ($s.data.password | b64dec)) }}`
	_, err = r.files.Load(t).Preview(t.Context(), r.in)
	wantError(t, err, "found (hidden)")
}

func TestAdoptionChangesNothing(t *testing.T) {
	f := everyDraw()
	f["templates/job.yaml"] = manifest("Job", "job-{{ randAlpha 6 | lower }}", "") + manifest("Job", "at-{{ now.UnixNano }}", "")
	f["templates/secret.yaml"] = strings.Replace(f["templates/secret.yaml"], "  fixed:", "  {{ if .Values.copy }}copy: {{ $password | quote }}{{ end }}\n  fixed:", 1)
	r := newRelease(t, f)
	r.installWithHelm()
	r.in.AsInstalled = true
	expect(t, list(r.plan(""), func(d chart.Document) []object.Path { return d.Unknown }))
	expect(t, r.apply(""))
	lost := slices.DeleteFunc(list(r.out, kept), func(name string) bool { return name == "s data.ago" || strings.HasPrefix(name, "at-") })
	expect(t, lost, "s data.int", "s data.now", "s data.date", "s data.both", sumField)
	if len(r.out.Certificates) != 2 {
		t.Errorf("certificates: %v", r.out.Certificates)
	}

	expect(t, r.apply("replicas: 3"), "web spec.replicas")
	expect(t, r.apply("{replicas: 3, copy: true}"), "s data.copy", sumField)
	if r.get("s data.copy") != r.get("s data.alphanum") {
		t.Error("the password was not recovered")
	}
}

func TestAdoptionWithOtherValuesIsAnUpgrade(t *testing.T) {
	r := newRelease(t, files{"values.yaml": "{host: a, password: old}", "templates/web.yaml": workload(checksum), "templates/secret.yaml": manifest("Secret", "s", `stringData:
  hash: {{ bcrypt .Values.password | quote }}
  same: {{ bcrypt "same" | quote }}
  lost: "salt={{ randAlpha 8 | sha1sum }} host={{ .Values.host }}"
  file: |
    {{ if .Values.more }}more: lines{{ end }}
    key: {{ randAlphaNum 16 }}`)})
	r.installWithHelm()
	before := flatten(r.out.Objects)
	expect(t, r.apply("{host: b, password: new, more: true}"), "s data.hash", "s data.lost", "s data.file", sumField)
	if r.get("s data.lost") != strings.Replace(before["s data.lost"], "host=a", "host=b", 1) || r.get("s data.file") != "more: lines"+before["s data.file"] ||
		bcrypt.CompareHashAndPassword([]byte(r.get("s data.hash")), []byte("new")) != nil {
		t.Errorf("before: %q\n after: %q", before, flatten(r.out.Objects))
	}
	expect(t, list(r.out, kept), "s data.lost")
}

func TestAFileKeepsOnlyItsLostParts(t *testing.T) {
	r := newRelease(t, files{"templates/secret.yaml": manifest("Secret", "s", `stringData:
  file: |
    {{- if .Values.more }}
    new: {{ randAlpha 20 }}
    {{- end }}
    {{ .Values.label | default "password" }}: {{ randAlpha 1 }}{{ randAlphaNum 9 }} # kept
    level: {{ .Values.level | default "info" }}`)})
	installed := func(r *release) (password string) {
		r.in.Draws = nil
		r.installWithHelm()
		return strings.Fields(r.get("s data.file"))[1]
	}
	password := installed(r)
	for _, yaml := range []string{"more: true", "{more: true, level: debug}"} {
		expect(t, r.apply(yaml), "s data.file")
		if file := r.get("s data.file"); !strings.HasPrefix(file, "new: ") || !strings.Contains(file, "password: "+password+" # kept") {
			t.Errorf("%s: got %q, and the password was %s", yaml, file, password)
		}
	}

	// Nothing says where the password has gone, so the whole field stays.
	installed(r)
	expect(t, r.apply("{more: true, label: secret}"))
	expect(t, list(r.out, kept), "s data.file")
}

func TestAHashFollowsItsPassword(t *testing.T) {
	r := newRelease(t, files{"values.yaml": "password: one", "templates/secret.yaml": manifest("Secret", "s", `stringData:
  cut: {{ (split ":" (htpasswd "" .Values.password))._1 | quote }}
  reworked: {{ bcrypt .Values.password | replace "$2a$" "$2y$" | quote }}`)})
	r.installWithHelm()
	expect(t, r.apply(""))
	expect(t, list(r.out, kept), "s data.reworked")
	expect(t, r.apply("password: two"), "s data.cut", "s data.reworked")
}

func TestALostRecordIsRecovered(t *testing.T) {
	r := newRelease(t, everyDraw())
	r.apply("")
	r.in.Draws, r.in.AsInstalled = nil, true
	expect(t, r.apply(""))

	r.in.Draws = []byte("hunter2")
	_, err := r.files.Load(t).Preview(t.Context(), r.in)
	wantError(t, err, "record of generated values is damaged")
}

func TestCertificatesOfACAWhoseKeyIsGone(t *testing.T) {
	r := newRelease(t, files{"values.yaml": "host: a.example", "templates/secret.yaml": `{{ $ca := genCA "ca" 365 }}{{ $unused := genSelfSignedCert "x" nil nil 1 }}
{{- $a := genSignedCert "a" (list "127.0.0.1") (list .Values.host) 365 $ca }}{{ $b := genSignedCert "b" nil (list "b.example") 365 $ca }}` + "\n" + manifest("Secret", "s", `data:
  ca: {{ $ca.Cert | b64enc }}
  a: {{ $a.Cert | b64enc }}
  akey: {{ $a.Key | b64enc }}
  b: {{ $b.Cert | b64enc }}
  bkey: {{ $b.Key | b64enc }}`)})
	r.installWithHelm()
	expect(t, r.apply(""))
	if list(r.out, kept) != nil || len(r.out.Certificates) != 3 {
		t.Errorf("kept %v, certificates %v", list(r.out, kept), r.out.Certificates)
	}

	expect(t, r.apply("host: new.example"), "s data.ca", "s data.a", "s data.akey", "s data.b", "s data.bkey")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.get("s data.ca")))
	for key, host := range map[string]string{"a": "new.example", "b": "b.example"} {
		pair, err := tls.X509KeyPair([]byte(r.get("s data."+key)), []byte(r.get("s data."+key+"key")))
		must(t, err)
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		must(t, err)
	}
	expect(t, r.apply("host: third.example"), "s data.a", "s data.akey")
}

func TestAChartThatLooksUpItsOwnSecret(t *testing.T) {
	f := files{"templates/web.yaml": workload(checksum), "templates/secret.yaml": manifest("Secret", "s", `data:
  p: {{ with lookup "v1" "Secret" "prod" "s" }}{{ .data.p }}{{ else }}{{ randAlphaNum 10 | b64enc }}{{ end }}`)}
	r := newRelease(t, f)
	r.apply("")
	r.cluster.Objects = nil
	expect(t, r.apply(""))

	adopted := newRelease(t, f)
	adopted.installWithHelm()
	adopted.in.AsInstalled = true
	expect(t, adopted.apply(""))
	if !reflect.DeepEqual(list(adopted.out, kept), []string{sumField}) {
		t.Error(list(adopted.out, kept))
	}
}
