package store

import "math"

// NoLimit is the limit with which a query selects every row.
const NoLimit = math.MaxInt32
