package rancher

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Ref names a backup.
type Ref struct {
	ClusterID string // The management cluster's ID, such as c-m-4x7kq2zp.
	Name      string
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

// CheckClusterID refuses what cannot be a management cluster's ID.
func CheckClusterID(id string) error {
	switch {
	case dnsLabel.MatchString(id):
		return nil
	case strings.Contains(id, "/"):
		return fmt.Errorf("%.80q is not a cluster ID such as c-m-4x7kq2zp. For a rancher2_cluster_v2, use its cluster_v1_id", id)
	}
	return fmt.Errorf("%.80q is not a cluster ID such as c-m-4x7kq2zp", id)
}

// CheckName refuses what cannot be a backup's name.
func CheckName(name string) error {
	if !dnsLabel.MatchString(name) {
		return fmt.Errorf("%.80q is not a valid backup name. Use at most 63 lower-case letters, digits and hyphens, "+
			"with no hyphen at either end", name)
	}
	return nil
}

// NewRef checks both parts of a name.
func NewRef(clusterID, name string) (Ref, error) {
	return Ref{ClusterID: clusterID, Name: name}, errors.Join(CheckClusterID(clusterID), CheckName(name))
}

// ParseID reads what [Ref.ID] writes, which is also rancher2's format.
func ParseID(id string) (Ref, error) {
	clusterID, name, _ := strings.Cut(id, ":")
	ref, err := NewRef(clusterID, name)
	if err != nil {
		return Ref{}, fmt.Errorf("%.140q is not a backup's ID. Expected cluster:name, such as c-m-4x7kq2zp:before-upgrade", id)
	}
	return ref, nil
}

// ID returns cluster:name.
func (r Ref) ID() string { return r.ClusterID + ":" + r.Name }

func (r Ref) String() string { return "etcd backup " + r.ID() }
