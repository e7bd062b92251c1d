package conformance_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
)

// Terraform tolerates an SDK provider whose values change from plan to apply, or
// from apply to refresh. Whatever depends on such a value is then a run behind.
func TestValuesHoldFromPlanToRefresh(t *testing.T) {
	f := setup(t)
	created, adopted, imported := block{name: "created"}, block{name: "adopted"}, block{name: "imported", needs: importable}
	f.put("", adopted, imported)
	f.write(created, adopted.with(`if_exists = "adopt"`), imported)
	f.importAll(imported)
	f.expectValuesToHold()

	changed := shape{revision: "2", secret: "2"}
	f.write(created.shaped(changed), adopted, imported.shaped(changed))
	f.expectValuesToHold()
}

// expectValuesToHold plans, applies and refreshes, and compares the three.
func (f *fixture) expectValuesToHold() {
	f.t.Helper()
	planned := f.savedPlan()
	f.Apply(wide, "plan")
	stored, refreshed := f.savedPlan("-refresh=false"), f.savedPlan()
	if len(planned) == 0 || len(stored) != len(planned) || len(refreshed) != len(planned) {
		f.t.Fatalf("%d instances were planned, %d stored and %d refreshed", len(planned), len(stored), len(refreshed))
	}
	for address, change := range planned {
		after, _ := change.After.(map[string]any)
		for name, empty := range map[string]any{"changes": map[string]any{}, "plan_digest": ""} {
			if after[name] != nil {
				after[name] = empty // It describes one plan, so apply must empty it.
			}
		}
		for _, d := range differences(address, change.After, stored[address].Before, change.AfterUnknown) {
			f.t.Errorf("from plan to apply, %s", d)
		}
		for _, d := range differences(address, stored[address].Before, refreshed[address].Before, nil) {
			// A controller may write the object's status at any time.
			if !strings.Contains(d, ".resource_version ") && !strings.Contains(d, ".status ") {
				f.t.Errorf("from apply to refresh, %s", d)
			}
		}
	}
}

// savedPlan writes the file "plan", and returns its changes by address.
func (f *fixture) savedPlan(args ...string) map[string]*tfjson.Change {
	f.t.Helper()
	f.Plan(append(args, wide, "-out=plan")...)
	var plan tfjson.Plan
	must(f.t, json.Unmarshal([]byte(f.Run("show", "-json", "plan").Stdout), &plan))
	changes := map[string]*tfjson.Change{}
	for _, c := range plan.ResourceChanges {
		changes[c.Address] = c.Change
	}
	return changes
}

// differences compares two JSON values, except where unknown, of the same shape, is true.
func differences(path string, was, now, unknown any) (found []string) {
	if unknown == true || reflect.DeepEqual(was, now) {
		return nil
	}
	switch was := was.(type) {
	case map[string]any:
		if now, ok := now.(map[string]any); ok && len(now) >= len(was) {
			unknown, _ := unknown.(map[string]any)
			for key := range now {
				found = append(found, differences(path+"."+key, was[key], now[key], unknown[key])...)
			}
			return found
		}
	case []any:
		if now, ok := now.([]any); ok && len(now) == len(was) {
			unknown, _ := unknown.([]any)
			unknown = append(unknown, make([]any, len(now))...)
			for i := range now {
				found = append(found, differences(fmt.Sprintf("%s.%d", path, i), was[i], now[i], unknown[i])...)
			}
			return found
		}
	}
	return []string{fmt.Sprintf("%s went from %#v to %#v", path, was, now)}
}
