package ovh

// NewClientOn is NewClient on another network, such as one in memory.
var NewClientOn = newClient

// With is WithAmbient for a given environment and files.
var With = Config.with
