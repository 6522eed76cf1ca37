package updater

import "syscall"

// ownGroup lets a command be stopped with its children, and ends it if the updater is killed.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
