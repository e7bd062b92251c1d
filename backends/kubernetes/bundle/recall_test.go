package bundle_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/secret"
)

func TestKeptDeleteHooksKeepTheirSecretValues(t *testing.T) {
	s := newSubject(t)
	content := func(password string) []string {
		return []string{configMap("a", ""), hookSecret(hook("login", "pre-delete", 0), password)}
	}
	s.apply(content("b2xk")...)
	stored := s.kubectl("get", "secret", "ensure-hooks-addon", "-o", "jsonpath={.data}")

	s.config.KeepDocuments = true
	s.must(s.try(content("bmV3")...))
	if s.kubectl("get", "secret", "ensure-hooks-addon", "-o", "jsonpath={.data}") != stored {
		t.Error("the stored delete hooks have changed")
	}

	s.kubectl("delete", "secret", "ensure-hooks-addon")
	s.refuse(content("bmV3"), "login", secret.ErrSealed.Error())

	s.must(s.try(content("b2xk")...))
	s.destroy()
	s.expectWrites(1, "CREATE login")
}
