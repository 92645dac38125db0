package action

func setupCapabilities() []*Capability { return nil }
