package action

func fleetCapabilities() []*Capability { return nil }
