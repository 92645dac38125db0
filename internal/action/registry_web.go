package action

func webCapabilities() []*Capability { return nil }
