package store

// NoLimit is the limit with which a query selects every row.
const NoLimit = -1
