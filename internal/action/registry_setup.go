package action

func setupCapabilities() []*Capability { return []*Capability{login(), doctor()} }
