package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"

	"terraform-provider-ensure/backends/internal/redact"
)

// rerunTimeout ends a plugin that waits for a person.
const rerunTimeout = 10 * time.Second

// execPlugin explains the failures of the command that prints credentials.
type execPlugin struct {
	config *rest.Config

	once    sync.Once
	message string
}

func newExecPlugin(config *rest.Config) *execPlugin {
	if config.ExecProvider == nil {
		return nil
	}
	return &execPlugin{config: config}
}

// explain adds the plugin's own message to its failure, and returns any other error
// as it is. client-go has no error types for these.
func (p *execPlugin) explain(ctx context.Context, err error) error {
	cause, ok := strings.CutPrefix(err.Error(), "getting credentials: ")
	switch {
	case p == nil || !ok:
		return err
	case strings.HasPrefix(cause, "decoding stdout"): // The rest may quote the credentials.
		return fmt.Errorf("the exec plugin %s did not print an ExecCredential of version %s",
			p.config.ExecProvider.Command, p.config.ExecProvider.APIVersion)
	case !strings.Contains(cause, "failed with exit code"):
		return err
	}
	p.once.Do(func() { p.message = p.hideSecrets(p.rerun(ctx)) })
	if p.message == "" {
		return err
	}
	return fmt.Errorf("%w. It said: %s", err, p.message)
}

// rerun runs the plugin once more, and returns its standard error if it fails again.
// client-go sends that to ours, which Terraform does not show.
func (p *execPlugin) rerun(ctx context.Context) string {
	plugin := p.config.ExecProvider
	request := authenticationv1.ExecCredential{TypeMeta: metav1.TypeMeta{APIVersion: plugin.APIVersion, Kind: "ExecCredential"}}
	if cluster, err := rest.ConfigToExecCluster(p.config); err == nil && plugin.ProvideClusterInfo {
		request.Spec.Cluster = &authenticationv1.Cluster{}
		_ = authenticationv1.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, request.Spec.Cluster, nil)
	}
	info, _ := json.Marshal(request)

	ctx, cancel := context.WithTimeout(ctx, rerunTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, plugin.Command, plugin.Args...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), "KUBERNETES_EXEC_INFO="+string(info)), time.Second
	for _, variable := range plugin.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	_, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return strings.TrimSpace(string(failure.Stderr))
	}
	return ""
}

var (
	secretName = regexp.MustCompile(`(?i)token|secret|pass|key|credential`)
	// secretText is a value that follows such a name, or a long word such as a token.
	secretText = regexp.MustCompile(`(?i)(bearer |(?:token|secret|password|key)\w*(?:="?|":\s*"))[^\s"]+|[\w+=-]{32,}(?:[./][\w+=-]+)*`)
)

// hideSecrets hides what the plugin was given, and what looks like a credential.
func (p *execPlugin) hideSecrets(text string) string {
	plugin := p.config.ExecProvider
	var secrets []string
	for _, variable := range plugin.Env {
		secrets = append(secrets, variable.Value)
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	previous := ""
	for _, arg := range plugin.Args {
		name, value, hasValue := strings.Cut(arg, "=")
		if !hasValue && !strings.HasPrefix(arg, "-") {
			name, value = previous, arg
		}
		// A short word, such as "token" in "get token", is hidden only after a secret's flag.
		if len(value) >= 8 || strings.HasPrefix(name, "-") && secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
		previous = arg
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, redact.Placeholder)
		}
	}
	return redact.Truncate(secretText.ReplaceAllString(text, "${1}"+redact.Placeholder))
}
