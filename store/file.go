package store

// A fileError says that the file is not where or what it should be, and what to do about that.
type fileError struct {
	problem string
	hint    string
}

func (e *fileError) Error() string { return e.problem }

// DamageHint says what a person can do about a damaged file.
const DamageHint = "The file is damaged, and is kept as it is. " +
	"Stop every handoffd process, then move it aside and restore a backup, or try sqlite3's .recover on a copy."

var (
	// The store does not reopen: calls under way would apply their refs to another file.
	errMoved = &fileError{
		problem: "the file was moved, replaced or removed while this process had it open",
		hint:    "Put it back.",
	}
	errEmptied = &fileError{problem: "the file is empty, but has held events before", hint: DamageHint}
)
