package session

// The server's error numbers that a session acts on.
const (
	errTooManyConnections     = 1040
	errNoSuchThread           = 1094
	errTooManyUserConnections = 1203
	errUserLimitReached       = 1226
	errOptionPrevents         = 1290
	errReadOnlyMode           = 1836
	errInnoDBReadOnly         = 1874
)
