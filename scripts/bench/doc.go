// Package bench is `make bench`: the same work through real Terraform on one real
// control plane, by this provider and by hashicorp/kubernetes in turn. It prints
// the tables of website/docs/guides/performance.md.
package bench
