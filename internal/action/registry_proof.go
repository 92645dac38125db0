package action

func proofCapabilities() []*Capability {
	return []*Capability{verifyAudit(), auditCheckpoint(), exportAudit(), erase(), backup()}
}
