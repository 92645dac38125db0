package action

func proofCapabilities() []*Capability { return nil }
