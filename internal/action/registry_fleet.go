package action

func fleetCapabilities() []*Capability { return []*Capability{mirrorAudit(), report()} }
