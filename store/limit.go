package store

// NoLimit, as the limit of a query, selects every row.
const NoLimit = -1
