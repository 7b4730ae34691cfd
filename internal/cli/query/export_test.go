package query

// Decide is Explain less the nearest miss, which is most of its cost.
var Decide = decide
