package keys

import "slices"

// A Level says how bad a finding is.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// A Finding is the result of one check.
type Finding struct {
	Check   string `json:"check" enum:"settings database key clock account on_event files"`
	Level   Level  `json:"level" enum:"ok warning fault"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// A Setting is a value in force, and where it came from.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

// A Checkup is the result of doctor.
type Checkup struct {
	Settings []Setting `json:"settings"`
	Findings []Finding `json:"findings"`
}

// Failed reports whether there is a fault.
func (c Checkup) Failed() bool {
	return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Level == Fault })
}
