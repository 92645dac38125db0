package restore

// A Report says what was carried over, and what could not be.
type Report struct {
	Old        string     `json:"old" enum:"read partly_read unreadable" desc:"How much the replaced file gave"`
	Carried    []string   `json:"carried" desc:"Needs that the backup lacked, or lacked the outcome of"`
	Annotated  []string   `json:"annotated" desc:"Needs in the backup that got later notes, labels, checks or archiving"`
	Incomplete []string   `json:"incomplete" desc:"Carried needs that lack notes, and perhaps their text or id"`
	Renamed    []Renaming `json:"renamed" desc:"Needs whose ref the backup gives to another"`
	Erased     []string   `json:"erased" desc:"Needs that had been erased, and are again"`
	Unread     int64      `json:"unread_events" desc:"Events since the backup that are known of, but could not be read"`
	NextRef    string     `json:"next_ref"`
	ErasedSeqs []int64    `json:"-"` // other events of the backup whose detail had been erased
}

// A Renaming gives a need's old and new refs.
type Renaming struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// The values of Report.Old.
const (
	Read       = "read"
	PartlyRead = "partly_read"
	Unreadable = "unreadable"
)
