package store

// Damage reads the whole file and describes the first flaw in its structure, if there is one.
func (tx *Tx) Damage() (flaw string, err error) {
	err = tx.scan("PRAGMA quick_check(1)", nil, &flaw)
	if flaw == "ok" {
		return "", err
	}
	return flaw, err
}
