// Package released uses every exported Go name of the last release, with its
// type. If it stops compiling, a change has broken programs that use that name:
// fix the change, not these files.
//
// A pointer conversion checks that two types have the same underlying type, so
// an interface can neither gain nor lose a method. A map checks that its key
// type can still be compared.
package released

// is compiles only if its argument has type T.
func is[T any](T) bool { return true }
