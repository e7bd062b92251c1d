# Prints each step of a plan that needs a second reviewer, and fails if there is one.
[
  .resource_changes[]?
  | select(.type | IN("ensure_kubernetes_bundle", "ensure_kubernetes_absent", "ensure_helm_release"))
  | .address as $address
  | if .type != "ensure_kubernetes_absent" and (.change.actions | index("delete")) then
      "\($address) is destroyed"
    elif .change.after_unknown.changes == true then
      "\($address) has changes that are not known until apply"
    else
      .change.after.changes // {} | to_entries[]
      | (.value | split("\n")[0]) as $action
      | select($action | IN("delete", "replace"))
      | "\($address): \($action) \(.key)"
    end
]
| if length > 0 then join("\n") + "\n" | halt_error(1) else "The plan deletes and replaces nothing." end
